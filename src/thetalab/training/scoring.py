"""Scoring a finished predictor on rows that it did not learn from."""

from thetalab.base.arrays import Ints
from thetalab.base.errors import UserError
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions, Scorecard
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.parts import TEST, TRAIN


def answer_rows(predictor: Predictor, dataset: Dataset, rows: Ints) -> Predictions:
    outputs = predictor.outputs(dataset.frame.iloc[rows])
    truth = dataset.target.task, rows, dataset.Y[rows]
    return Predictions(
        *truth, outputs, predictor.decide(outputs), dataset.groups_of(rows), dataset.weights_of(rows)
    )


def score_test_rows(predictor: Predictor, dataset: Dataset, metric: Metric) -> Scorecard:
    """Callers record each use, since every one spends some of these rows' worth."""
    answers = answer_rows(predictor, dataset, dataset.rows(TEST))
    return Scorecard.of(answers, metric, dataset.Y[dataset.rows(TRAIN)], answers.cost)


def require_test_rows(dataset: Dataset) -> None:
    if not len(dataset.rows(TEST)):
        raise UserError("This split has no test rows to score. Set split.test above 0, or give some.")
