"""How many of the positive rows are reached by taking the likeliest rows first."""

from typing import NamedTuple

import numpy as np

from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.ranking import levels

_PERCENTS = (1, 5, *range(10, 101, 10))


class Gain(NamedTuple):
    """Rows count by their weights, which average 1."""

    share: float
    """Of all the rows, which are taken."""
    rows: int
    found: float
    """The positive rows among them. Where the cut falls among equal probabilities, it is the expectation."""
    positives: float
    """In all."""
    lift: float
    """How many times as many that is as rows drawn at random would hold."""
    lowest_probability: float


def gains(predictions: AnyPredictions) -> list[Gain]:
    """Empty unless there are two classes, and rows of both."""
    if predictions.task != "binary" or not 0 < predictions.pooled.Y.mean() < 1:
        return []
    count, found = predictions.count, predictions.ranked
    weights = np.ones(count) if found.weights is None else found.weights / (found.weights.sum() / count)
    probabilities, _, positives, negatives = levels(found.Y[:, 0] == 1, found.outputs[:, 0], weights)
    taken, reached = np.r_[0, (positives + negatives).cumsum()], np.r_[0, positives.cumsum()]
    table = []
    for percent in _PERCENTS:
        if rows := round(count * percent / 100):
            hits, every = float(np.interp(rows, taken, reached)), float(reached[-1])
            lowest = probabilities[min(int(taken[1:].searchsorted(rows)), len(probabilities) - 1)]
            table.append(Gain(percent / 100, rows, hits, every, hits / every * count / rows, float(lowest)))
    return table
