"""One finished model of a table in memory, without a store."""

from pathlib import Path

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.fitted_model import FittedModel
from thetalab.training import Workbench, finished, ingest, run_trials

ROOT = Path(__file__).resolve().parents[1]
COMPOSER = Composer(Project(ROOT, ROOT), table_digest="in memory")


def one_model(table, target="y", settings=None):
    problem = {"data": "file", "data.target": [target], "evaluation.curve_points": 0}
    config = COMPOSER.compose(problem | (settings or {}))
    bench = Workbench(ingest(config, COMPOSER.project, table))
    (trial,) = run_trials([config], bench)
    return FittedModel(finished(config, trial, bench).predictor)
