"""The loss J of any outputs, and the scores and counts of each class."""

from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.tallies import by_class, f1, losses, precision, recall


class PerClass(NamedTuple):
    """An entry per class or label. A binary task has two: negative, then positive."""

    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints


def task_cost(task: Task, Y: Floats, outputs: Floats, weights: Floats | None = None) -> float:
    """The mean loss of any outputs, as J counts it: half the squared error, or the cross-entropy."""
    total = float(np.average(losses(task, Y, outputs).sum(axis=1), weights=weights))
    return total / 2 if task == "regression" else total


def per_class(task: Task, Y: Floats, decisions: Floats, weights: Floats | None = None) -> PerClass:
    truth, chosen = by_class(task, Y), by_class(task, decisions)
    counts = [
        (np.ones(len(Y)) if weights is None else weights) @ marks for marks in (truth & chosen, truth, chosen)
    ]
    return PerClass(precision(*counts), recall(*counts), f1(*counts), support=truth.sum(axis=0))


def confusion(task: Task, Y: Floats, decisions: Floats) -> Ints:
    """Counts indexed [actual, predicted]. A multi-label task has a 2 × 2 matrix per label: (k, 2, 2)."""
    if task == "multilabel":
        return np.stack([confusion("binary", Y[:, [j]], decisions[:, [j]]) for j in range(Y.shape[1])])
    truth, chosen = by_class(task, Y), by_class(task, decisions)
    k = truth.shape[1]
    return np.bincount(truth.argmax(axis=1) * k + chosen.argmax(axis=1), minlength=k * k).reshape(k, k)
