"""Choosing the probability from which a label is predicted, and scoring that choice fairly."""

from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.decisions import DEFAULT_THRESHOLD, decide
from thetalab.evaluation.options import ThresholdRule
from thetalab.evaluation.ranking import levels
from thetalab.evaluation.tallies import f1, precision, recall
from thetalab.resampling import held_out_blocks

# How far decisions may lean to rare classes: 0 is not at all, and 1 treats all as equally common.
_LEANINGS = np.linspace(0, 1, 9)
_STANDARD_ERRORS = 2


class ThresholdCurve(NamedTuple):
    """What each threshold would score, from the highest threshold down."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    f1: Floats
    flagged: Floats
    """How many rows reach the threshold."""
    false_alarms: Floats
    misses: Floats

    def costs(self, cost_fp: float, cost_fn: float) -> Floats:
        return cost_fp * self.false_alarms + cost_fn * self.misses

    def nearest_to_minimums(self, rule: ThresholdRule) -> tuple[int, float]:
        """The point with the best F1 among those that miss the minimums by least, and by how much."""
        lacking = (rule.min_precision or 0) - self.precision, (rule.min_recall or 0) - self.recall
        shortfalls = np.maximum(lacking, 0).sum(axis=0)
        return int(np.where(shortfalls == shortfalls.min(), self.f1, -1).argmax()), shortfalls.min()


def tune(
    task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule, weights: Floats | None = None
) -> Floats | None:
    """A threshold for each label or class, or None where the outputs decide by themselves."""
    weights = np.ones(len(Y)) if weights is None else weights
    if task == "multiclass" and rule.favour_rare:
        return _tune_classes(Y, outputs, weights)
    if not _has_thresholds(task):
        return None
    if rule.threshold != "f1":
        return np.full(Y.shape[1], float(rule.threshold))
    return np.array([_tune_label(*label, rule, weights) for label in zip(Y.T, outputs.T, strict=True)])


def cross_fitted_decisions(
    task: Task,
    Y: Floats,
    outputs: Floats,
    rule: ThresholdRule,
    *,
    groups: Ints | None = None,
    weights: Floats | None = None,
) -> Floats:
    """Decide each row by a threshold tuned without it, or its group, so that tuning cannot flatter."""
    if not (_has_thresholds(task) or rule.favour_rare):
        return decide(task, outputs, None)
    decisions = np.empty(outputs.shape)
    for held in held_out_blocks(len(Y), groups):
        thresholds = tune(task, Y[~held], outputs[~held], rule, None if weights is None else weights[~held])
        decisions[held] = decide(task, outputs[held], thresholds)
    return decisions


def threshold_curve(Y: Floats, outputs: Floats, weights: Floats | None = None) -> ThresholdCurve:
    """A point midway between each two neighbouring probabilities. Several labels are pooled."""
    by_cell = np.ones(Y.size) if weights is None else np.repeat(weights, Y.size // len(Y))
    values, _, positives, negatives = levels(Y.ravel() == 1, outputs.ravel(), by_cell)
    hits, false_alarms = positives.cumsum(), negatives.cumsum()
    counts = hits, hits[-1:], hits + false_alarms
    midpoints = (values + np.append(values[1:], 0)) / 2
    rates = precision(*counts), recall(*counts), f1(*counts)
    return ThresholdCurve(midpoints, *rates, hits + false_alarms, false_alarms, hits[-1] - hits)


def threshold_notes(
    task: Task, Y: Floats, outputs: Floats, rule: ThresholdRule, weights: Floats | None = None
) -> list[str]:
    """Sentences on where `tune` cannot do what the rule asks."""
    if not _has_thresholds(task):
        unused = f"A {task} task has no threshold, so the threshold settings were not used."
        return [unused] if rule.threshold != "f1" or rule.has_minimum else []
    if rule.threshold != "f1" or rule.costs:
        return []
    minimums, notes = {"precision": rule.min_precision, "recall": rule.min_recall}, []
    required = " with ".join(f"{name} {minimum:g}" for name, minimum in minimums.items() if minimum)
    for place, (y, probabilities) in enumerate(zip(Y.T, outputs.T, strict=True), start=1):
        curve = threshold_curve(y, probabilities, weights)
        label = f"Label {place} of {Y.shape[1]}: " * (task != "binary")
        nearest, shortfall = curve.nearest_to_minimums(rule)
        if not y.any():
            notes.append(
                f"{label}No positive row can tune the threshold, so it stays at {DEFAULT_THRESHOLD}."
            )
        elif shortfall:
            notes.append(
                f"{label}No threshold reaches {required}. The nearest was taken, which gives "
                f"precision {curve.precision[nearest]:.3f} and recall {curve.recall[nearest]:.3f}."
            )
    return notes


def _has_thresholds(task: Task) -> bool:
    return task in ("binary", "multilabel")


def _tune_label(y: Floats, probabilities: Floats, rule: ThresholdRule, weights: Floats) -> float:
    if rule.costs:
        return _least_cost(y, probabilities, *rule.costs, weights)
    if not y.any():
        return DEFAULT_THRESHOLD
    curve = threshold_curve(y, probabilities, weights)
    if rule.has_minimum:
        return float(curve.thresholds[curve.nearest_to_minimums(rule)[0]])
    return _mean_of_nearly_best(curve.thresholds, (curve.f1.max() - curve.f1) * (weights @ y + curve.flagged))


def _mean_of_nearly_best(settings: Floats, rows_lost: Floats) -> float:
    """An F1 curve's peak jumps about, and this mean does not. Each row lost divides a weight by e."""
    weights = np.exp(-rows_lost)
    return float(weights @ settings / weights.sum())


def _least_cost(y: Floats, probabilities: Floats, cost_fp: float, cost_fn: float, weights: Floats) -> float:
    """The probability at which yes and no cost the same, unless these rows clearly favour another."""
    break_even = cost_fp / (cost_fp + cost_fn)
    if not len(y):
        return break_even
    curve = threshold_curve(y, probabilities, weights)
    cheapest = float(curve.thresholds[curve.costs(cost_fp, cost_fn).argmin()])
    moved = (probabilities >= cheapest).astype(int) - (probabilities >= break_even)
    savings = weights * moved * np.where(y == 1, cost_fn, -cost_fp)
    # A dear mistake may happen not to occur among the moved rows, whose probabilities say that it can.
    expected = (cost_fp + cost_fn) * weights * moved * np.sqrt(probabilities * (1 - probabilities))
    chance = max(np.linalg.norm(savings), np.linalg.norm(expected))
    return cheapest if savings.sum() > _STANDARD_ERRORS * chance else break_even


def _tune_classes(Y: Floats, outputs: Floats, weights: Floats) -> Floats:
    """Each class's share to the power that gives the best macro F1."""
    k, truth = Y.shape[1], Y.argmax(axis=1)
    actual = np.bincount(truth, weights, k)
    shares = (actual + 1) / (actual + 1).sum()

    def macro_f1(leaning: float) -> float:
        chosen = (outputs / shares**leaning).argmax(axis=1)
        hits = np.bincount(truth, weights * (chosen == truth), k)
        return float(f1(hits, actual, np.bincount(chosen, weights, k)).mean())  # type: ignore[arg-type]

    found = np.array([macro_f1(leaning) for leaning in _LEANINGS])
    # One row moves a class's F1 by about one over twice its rows.
    worth_of_a_row = np.mean(1 / (2 * actual + 2)) / k
    thresholds: Floats = shares ** _mean_of_nearly_best(_LEANINGS, (found.max() - found) / worth_of_a_row)
    return thresholds
