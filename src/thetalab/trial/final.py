"""What is done only after the choice is made: scoring unseen rows, and refitting on all rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.matching import read_labelled
from thetalab.data.options import ReadOptions
from thetalab.data.splits.parts import TEST, TRAIN, VAL
from thetalab.evaluation.options import Metric
from thetalab.predictor.predictor import Predictor
from thetalab.trial.matrices import Part
from thetalab.trial.result import Answers, Scorecard
from thetalab.trial.steps import OnStep, fit_configs, scale


def score_table(
    predictor: Predictor, path: Path, options: ReadOptions, metric: Metric
) -> tuple[Scorecard, list[str]]:
    """On new labelled rows, with notes on reading them. The baseline is the best constant for these rows."""
    preprocessor = predictor.preprocessor
    table, Y = read_labelled(path, preprocessor.formats, predictor.layout, options, predictor.target)
    part = Part(np.arange(len(Y)), preprocessor.transform(table.frame), Y)
    return _score(predictor, part, metric, Y, None), [*table.notes, *preprocessor.unseen_notes(table.frame)]


def score_test_rows(predictor: Predictor, dataset: Dataset, metric: Metric) -> Scorecard:
    """Callers record each use, since every look spends some of these rows' worth."""
    test = Part.of(dataset, dataset.rows(TEST), predictor.preprocessor)
    groups = dataset.groups_of(test.rows)
    return _score(predictor, test, metric, dataset.Y[dataset.rows(TRAIN)], groups)


def require_test_rows(dataset: Dataset) -> None:
    if not len(dataset.rows(TEST)):
        raise UserError("This split has no test rows to score. Set split.test above 0, or give some.")


def refit(config: Config, dataset: Dataset, validated: Predictor, on_step: OnStep) -> Predictor:
    """The same config, learned from every row. It keeps the thresholds, which no rows are left to tune."""
    rows = dataset.rows(TRAIN, VAL, TEST)
    preprocessor = scale(config, dataset, rows)
    everything = Part.of(dataset, rows, preprocessor)
    (fit,) = fit_configs([config], dataset.target.task, everything.X, everything.Y, on_step)
    if fit.evidence.status == "diverged":
        raise UserError(" ".join(["The refit on all rows failed.", *fit.evidence.notes]))
    return replace(validated, preprocessor=preprocessor, model=fit.model)


def _score(
    predictor: Predictor, part: Part, metric: Metric, Y_train: Floats, groups: Ints | None
) -> Scorecard:
    Z = predictor.model.scores(part.X)
    outputs = predictor.model.outputs(Z)
    answers = Answers(part.rows, part.Y, outputs, predictor.decide(outputs), groups)
    return Scorecard.of(answers, metric, predictor.target.task, Y_train, predictor.model.cost(Z, part.Y))
