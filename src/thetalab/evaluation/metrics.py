"""Scores of a model's answers on some rows, and of the trivial answer that it has to beat."""

import math
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.options import Metric, metrics_for
from thetalab.evaluation.tallies import by_class, f1, log_losses, precision, reads_decisions, recall, tally


class PerClass(NamedTuple):
    """An entry per class or label. A binary task has two: negative, then positive."""

    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints


def score(
    metric: Metric, task: Task, Y: Floats, outputs: Floats, decisions: Floats, weights: Floats | None = None
) -> float:
    """NaN where the metric is undefined: ROC AUC on one class, or R² on a constant target."""
    tallied = tally(metric, task, Y, outputs, decisions, weights)
    return math.nan if tallied is None else tallied.score()


def scores(
    task: Task, Y: Floats, outputs: Floats, decisions: Floats, weights: Floats | None = None
) -> dict[str, float]:
    """Every metric of the task that is defined on these rows."""
    found = {metric: score(metric, task, Y, outputs, decisions, weights) for metric in metrics_for(task)}
    return {metric: value for metric, value in found.items() if math.isfinite(value)}


def task_cost(task: Task, Y: Floats, outputs: Floats, weights: Floats | None = None) -> float:
    """The mean loss of any outputs, as J counts it: half the squared error, or the cross-entropy."""
    if task == "regression":
        losses = np.square(outputs - Y).sum(axis=1) / 2
    else:
        losses = log_losses(task, Y, outputs)[:, 0] * (Y.shape[1] if task == "multilabel" else 1)
    return float(np.average(losses, weights=weights))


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


def baseline(
    metric: Metric,
    task: Task,
    Y_train: Floats,
    Y: Floats,
    weights: Floats | None = None,
    train_weights: Floats | None = None,
) -> float:
    """The score on Y of the constant answer that does best on the training rows."""
    output = np.average(Y_train, axis=0, weights=train_weights)
    if metric == "mae":
        output = np.quantile(Y_train, 0.5, axis=0, weights=train_weights, method="inverted_cdf")

    def constant_score(truth: Floats, decision: Floats, weights: Floats | None = None) -> float:
        outputs, decisions = np.broadcast_to(output, truth.shape), np.broadcast_to(decision, truth.shape)
        return score(metric, task, truth, outputs, decisions, weights)

    if task in ("regression", "multiclass") or not reads_decisions(metric):
        return constant_score(Y, decide(task, output[None], None), weights)
    answers = _constant_label_sets(Y_train)
    return constant_score(
        Y, max(answers, key=lambda answer: constant_score(Y_train, answer, train_weights)), weights
    )


def _constant_label_sets(Y: Floats) -> Floats:
    """The answers that can be best: the commonest set of labels, or the j commonest labels for some j."""
    k = Y.shape[1]
    if k == 1:
        return np.array([[1.0], [0.0]])
    packed = np.ascontiguousarray(np.packbits(Y == 1, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    place = np.argsort(np.argsort(-Y.mean(axis=0)))
    return np.vstack([place < np.arange(k, -1, -1)[:, None], Y[first[counts.argmax()]]])
