"""From a model's outputs to its decisions, and how those fare in each class."""

from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.tallies import by_class, f1, precision, recall

DEFAULT_THRESHOLD = 0.5


class PerClass(NamedTuple):
    """An entry per class or label. A binary task has two: negative, then positive."""

    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints

    @classmethod
    def of(cls, counts: Floats) -> "PerClass":
        """From `class_counts`."""
        return cls(precision(*counts[:3]), recall(*counts[:3]), f1(*counts[:3]), counts[3].astype(int))


def decide(task: Task, outputs: Floats, thresholds: Floats | None) -> Floats:
    """The values themselves, 1 for each label that reaches its threshold, or one class one-hot.

    That class is the likeliest or, given a threshold for each class, the one with the highest ratio to it.
    """
    if task == "regression":
        return outputs
    if task == "multiclass":
        ratios = outputs if thresholds is None else outputs / thresholds
        chosen = ratios.argmax(axis=1, keepdims=True) == np.arange(outputs.shape[1])
    else:
        chosen = outputs >= (DEFAULT_THRESHOLD if thresholds is None else thresholds)
    decisions: Floats = chosen.astype(np.float64)
    return decisions


def per_class(task: Task, Y: Floats, decisions: Floats, weights: Floats | None = None) -> PerClass:
    return PerClass.of(class_counts(task, Y, decisions, weights))


def class_counts(task: Task, Y: Floats, decisions: Floats, weights: Floats | None = None) -> Floats:
    """(4, classes): the weights of the hits, the actual rows and the predicted ones, and the actual rows."""
    truth, chosen = by_class(task, Y), by_class(task, decisions)
    weights = np.ones(len(Y)) if weights is None else weights
    return np.array([*(weights @ marks for marks in (truth & chosen, truth, chosen)), truth.sum(axis=0)])


def confusion(task: Task, Y: Floats, decisions: Floats) -> Ints:
    """Counts indexed [actual, predicted]. A multi-label task has a 2 × 2 matrix per label: (k, 2, 2)."""
    if task == "multilabel":
        return np.stack([confusion("binary", Y[:, [j]], decisions[:, [j]]) for j in range(Y.shape[1])])
    truth, chosen = by_class(task, Y), by_class(task, decisions)
    k = truth.shape[1]
    return np.bincount(truth.argmax(axis=1) * k + chosen.argmax(axis=1), minlength=k * k).reshape(k, k)
