"""The one way that a predictor is made: cross-fit, postprocess, finalize."""

from thetalab.training.cache import TABLE_FILE, Cache, DiskCache, MemoryCache, load_trial, save_trial
from thetalab.training.cross_fit import CrossFit, FoldFits, FoldJob
from thetalab.training.curves import with_curves
from thetalab.training.final_model import FinalModel
from thetalab.training.finalize import finish, finish_trial
from thetalab.training.plot_data import cost_points, part_scores, write_plot_data
from thetalab.training.result import OUT_OF_TIME, Failure, Outcome, Result, SearchOutcome, Trial
from thetalab.training.result_file import RESULT_FILE, load_outcome, save_outcome
from thetalab.training.schemes import final_scheme, trial_scheme
from thetalab.training.scoring import (
    predict_rows,
    predictions_for,
    require_test_rows,
    score_test_rows,
    scorecard,
)
from thetalab.training.steps import finished, ingest, run_trials, scale
from thetalab.training.validation import data_notes, evaluate
from thetalab.training.workbench import Workbench, clear_workbench, dataset_key, features_key, workbench_for
