"""Choosing the probability from which a label is predicted, and scoring that choice fairly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from thetalab.arrays import Floats, Ints, Task
from thetalab.evaluation.decisions import DEFAULT_THRESHOLD, decide
from thetalab.evaluation.options import ThresholdRule
from thetalab.evaluation.ranking import levels
from thetalab.evaluation.resampling import deal
from thetalab.evaluation.tallies import f1, precision, recall

_FOLDS = 5


class ThresholdCurve(NamedTuple):
    """What each threshold would score, from the highest threshold down."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    f1: Floats


def tune(task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule) -> Floats | None:
    """A threshold for each label, or None for a task that has no thresholds."""
    if not _has_thresholds(task):
        return None
    if rule.threshold != "f1":
        return np.full(Y.shape[1], float(rule.threshold))
    return np.array([_tune_label(*label, rule) for label in zip(Y.T, outputs.T, strict=True)])


def cross_fitted_decisions(
    task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule, *, groups: Ints | None = None
) -> Floats:
    """Decide each row by a threshold tuned without it, or its group, so that tuning cannot flatter."""
    if not _has_thresholds(task):
        return decide(task, outputs, None)
    folds = deal(len(Y), groups, _FOLDS)
    decisions = np.empty(outputs.shape)
    for fold in range(folds.max() + 1):
        held = folds == fold
        decisions[held] = decide(task, outputs[held], tune(task, Y[~held], outputs[~held], rule))
    return decisions


def threshold_curve(Y: Floats, outputs: Floats) -> ThresholdCurve:
    """A point midway between each two neighbouring probabilities. Several labels are pooled."""
    values, _, positives, negatives = levels(Y.ravel() == 1, outputs.ravel())
    counts = positives.cumsum(), positives.sum(keepdims=True), (positives + negatives).cumsum()
    midpoints = (values + np.append(values[1:], 0)) / 2
    return ThresholdCurve(midpoints, precision(*counts), recall(*counts), f1(*counts))


def threshold_notes(task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule) -> list[str]:
    return []


def _has_thresholds(task: Task) -> bool:
    return task in ("binary", "multilabel")


def _tune_label(y: Floats, probabilities: Floats, rule: ThresholdRule) -> float:
    if not y.any():
        return DEFAULT_THRESHOLD
    curve = threshold_curve(y, probabilities)
    return float(curve.thresholds[curve.f1.argmax()])
