"""Scoring predictions for rows that a model did not learn from, beside the baseline that it has to beat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.data.dataset import Dataset
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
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
    """`splits` held out the predicted rows, in their order. Each of several series has its own baseline."""
    train, dataset = dataset.rows(TRAIN), dataset.per_exposure
    card = Scorecard.of(predictions, metric, dataset.Y[train], cost, dataset.weights_of(train))
    if dataset.series is None:
        return card
    scores = {}
    for kind in ("average", "last"):
        outputs = predictions.totals(np.vstack([_own_values(dataset, split, kind) for split in splits]))
        decisions = decide(predictions.task, outputs, None)
        scores[kind] = replace(predictions, outputs=outputs, decisions=decisions).score(metric)
    best = max(scores, key=lambda kind: merit(metric, scores[kind]))
    if predictions.deviance and card.baseline < scores[best]:  # A series' rate so far may well be 0.
        return card
    return replace(
        card, baseline=scores[best], baseline_name=f"the {best} value of each {dataset.layout.group!r}"
    )


def score_test_rows(predictor: Predictor, dataset: Dataset, metric: Metric) -> Scorecard:
    """Callers record each use, since every one spends some of these rows' worth."""
    split = Split(dataset.rows(TRAIN), dataset.rows(TEST))
    predictions = predict_rows(predictor, dataset, split.held_out)
    return scorecard(predictions, metric, predictions.cost, dataset, [split])


def require_test_rows(dataset: Dataset) -> None:
    if not len(dataset.rows(TEST)):
        raise UserError("This split has no test rows to score. Set split.test above 0, or give some.")


def _own_values(dataset: Dataset, split: Split, kind: str) -> Floats:
    """For each held-out row, its series' average or last target in training. A new series gets the mean."""
    assert dataset.series is not None
    assert dataset.times is not None
    rows = split.train
    if kind == "last":
        times = pd.Series(dataset.times[rows])
        rows = rows[(times == times.groupby(dataset.series[rows]).transform("max")).to_numpy()]
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    sums = (
        pd.DataFrame(np.c_[dataset.Y[rows] * weights[:, None], weights]).groupby(dataset.series[rows]).sum()
    )
    own = sums.reindex(dataset.series[split.held_out]).fillna(sums.sum()).to_numpy()
    return np.asarray(own[:, :-1] / own[:, -1:])
