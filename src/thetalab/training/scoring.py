"""Scoring predictions for rows that a model did not learn from, beside the baseline that it has to beat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.evaluation.series import History
from thetalab.predictor import Predictor
from thetalab.resampling import TEST, TRAIN, Split


def predict_rows(
    predictor: Predictor, dataset: Dataset, rows: Ints, outputs: Floats | None = None
) -> Predictions:
    """`outputs` spares the work where they are known."""
    structure = dataset.splitter.take(rows).units, dataset.weights_of(rows)
    return predictor.predictions(dataset.frame.iloc[rows], dataset.Y[rows], rows, *structure, outputs)


def predictions_for(dataset: Dataset, rows: Ints, outputs: Floats, decisions: Floats) -> Predictions:
    structure = dataset.splitter.take(rows).units, dataset.weights_of(rows)
    found = Predictions(dataset.target.task, rows, dataset.Y[rows], outputs, decisions, *structure)
    return replace(found, exposure=dataset.exposure_of(rows))


def scorecard(
    predictions: Predictions, metric: Metric, cost: float, dataset: Dataset, splits: Sequence[Split]
) -> Scorecard:
    """`splits` held out the predicted rows, in their order. A series' baseline is its best simple rule."""
    train, dataset = dataset.rows(TRAIN), dataset.per_exposure
    card = Scorecard.of(predictions, metric, dataset.Y[train], cost, dataset.weights_of(train))
    if not (history := History.of(dataset)):
        return card
    ends = [np.full(len(held_out), history.times[learned].max()) for learned, held_out in splits]
    scores = {card.baseline_name: card.baseline} | history.scores(predictions, metric, np.concatenate(ends))
    best = max(scores, key=lambda name: merit(metric, scores[name]))
    return replace(card, baseline=scores[best], baseline_name=best)


def score_test_rows(predictor: Predictor, dataset: Dataset, metric: Metric) -> Scorecard:
    """Callers record each use, since every one spends some of these rows' worth."""
    split = Split(dataset.rows(TRAIN), dataset.rows(TEST))
    predictions = predict_rows(predictor, dataset, split.held_out)
    return scorecard(predictions, metric, predictions.cost, dataset, [split])


def require_test_rows(dataset: Dataset) -> None:
    if not len(dataset.rows(TEST)):
        raise UserError("This split has no test rows to score. Set split.test above 0, or give some.")
