"""Choosing the probability from which a label is predicted, and scoring that choice fairly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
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
    flagged: Floats
    """How many rows reach the threshold."""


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
    flagged = (positives + negatives).cumsum()
    counts = positives.cumsum(), positives.sum(keepdims=True), flagged
    midpoints = (values + np.append(values[1:], 0)) / 2
    return ThresholdCurve(midpoints, precision(*counts), recall(*counts), f1(*counts), flagged)


def threshold_notes(task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule) -> list[str]:
    """Sentences on where `tune` cannot do what the rule asks."""
    if not _has_thresholds(task):
        unused = f"A {task} task has no threshold, so the threshold settings were not used."
        return [unused] if rule.threshold != "f1" or rule.has_minimum else []
    if rule.threshold != "f1":
        return []
    notes = []
    for place, (y, probabilities) in enumerate(zip(Y.T, outputs.T, strict=True), start=1):
        if problem := _tuning_problem(y, probabilities, rule):
            notes.append(problem if task == "binary" else f"Label {place} of {Y.shape[1]}: {problem}")
    return notes


def _has_thresholds(task: Task) -> bool:
    return task in ("binary", "multilabel")


def _tune_label(y: Floats, probabilities: Floats, rule: ThresholdRule) -> float:
    if not y.any():
        return DEFAULT_THRESHOLD
    curve = threshold_curve(y, probabilities)
    if rule.has_minimum:
        return float(curve.thresholds[_nearest_to_minimums(curve, rule)])
    # The peak of the curve jumps about with a row or two. The mean of the nearly best thresholds does not.
    # F1's shortfall times its denominator counts rows, and each row lost divides the weight by e.
    rows_lost = (curve.f1.max() - curve.f1) * (y.sum() + curve.flagged)
    weights = np.exp(-rows_lost)
    return float(weights @ curve.thresholds / weights.sum())


def _shortfalls(curve: ThresholdCurve, rule: ThresholdRule) -> Floats:
    lacking = (rule.min_precision or 0) - curve.precision, (rule.min_recall or 0) - curve.recall
    shortfalls: Floats = np.maximum(lacking, 0).sum(axis=0)
    return shortfalls


def _nearest_to_minimums(curve: ThresholdCurve, rule: ThresholdRule) -> int:
    """The point with the best F1 among those that meet the minimums, or else miss them by least."""
    shortfalls = _shortfalls(curve, rule)
    return int(np.where(shortfalls == shortfalls.min(), curve.f1, -1).argmax())


def _tuning_problem(y: Floats, probabilities: Floats, rule: ThresholdRule) -> str | None:
    if not y.any():
        return f"No positive row is there to tune the threshold on, so it stays at {DEFAULT_THRESHOLD}."
    curve = threshold_curve(y, probabilities)
    if _shortfalls(curve, rule).min() == 0:
        return None
    minimums = {"precision": rule.min_precision, "recall": rule.min_recall}
    required = " with ".join(f"{name} {minimum:g}" for name, minimum in minimums.items() if minimum)
    nearest = _nearest_to_minimums(curve, rule)
    return (
        f"No threshold reaches {required}. The nearest was taken, which gives "
        f"precision {curve.precision[nearest]:.3f} and recall {curve.recall[nearest]:.3f}."
    )
