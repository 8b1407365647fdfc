"""Scores of how one label's probabilities order the rows, as a pseudo-value for each row.

A row's pseudo-value is the score plus m times the score's derivative by that row's weight. Their mean
is the score exactly, and a reweighted mean is the reweighted score to first order, with no new sort.
"""

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask


def levels(truth: Mask, probabilities: Floats, weights: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """The distinct probabilities, falling; each row's place in them; and their positives and negatives."""
    negated, of_row = np.unique(-probabilities, return_inverse=True)
    positives, negatives = (np.bincount(of_row, weights * side).astype(float) for side in (truth, ~truth))
    return -negated, of_row, positives, negatives


def roc_auc_pseudo_values(truth: Mask, probabilities: Floats, weights: Floats) -> Floats:
    """DeLong's placements: the share of the other class that each row is ordered rightly against."""
    _, of_row, positives, negatives = levels(truth, probabilities, weights)
    positives_above = (positives.cumsum() - positives / 2) / positives.sum()
    negatives_below = 1 - (negatives.cumsum() - negatives / 2) / negatives.sum()
    area = positives @ negatives_below / positives.sum()
    placement = np.where(truth, negatives_below[of_row], positives_above[of_row])
    class_share = np.where(truth, positives.sum(), negatives.sum()) / weights.sum()
    pseudo_values: Floats = area + (placement - area) / class_share
    return pseudo_values


def average_precision_pseudo_values(truth: Mask, probabilities: Floats, weights: Floats) -> Floats:
    """A row counts by its own precision if positive, and by its effect on every positive below it."""
    _, of_row, positives, negatives = levels(truth, probabilities, weights)
    flagged = np.maximum((positives + negatives).cumsum(), np.finfo(float).tiny)
    precision = positives.cumsum() / flagged
    average = positives @ precision / positives.sum()
    gain = (positives / flagged)[::-1].cumsum()[::-1]
    dilution = (positives * precision / flagged)[::-1].cumsum()[::-1]
    effect = truth * (precision - average + gain)[of_row] - dilution[of_row]
    pseudo_values: Floats = average + effect * weights.sum() / positives.sum()
    return pseudo_values
