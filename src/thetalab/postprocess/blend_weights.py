"""A blend's weights, by greedy selection with replacement (Caruana et al., 2004)."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Task

# Every weight is a multiple of one over this, so a member that adds little is left out and costs no time.
_PICKS = 20
_SMALLEST_PROBABILITY = 1e-12


def blend_weights(task: Task, Y: Floats, outputs: Sequence[Floats], weights: Floats) -> Floats:
    """Each pick adds the member that lowers the average's cost most. `outputs` are out of fold."""
    if len(outputs) == 1:
        return np.ones(1)
    # Both costs need only one figure per cell, and that of an average is the average of the members'.
    figures = np.array([_figures(task, Y, each) for each in outputs])
    total, picks = np.zeros(figures.shape[1:]), np.zeros(len(outputs))
    for count in range(1, _PICKS + 1):
        averages = (total + figures) / count
        losses = averages**2 if task == "regression" else -np.log(averages)
        best = int((losses.sum(axis=2) @ weights).argmin())
        total += figures[best]
        picks[best] += 1
    return picks / _PICKS


def _figures(task: Task, Y: Floats, outputs: Floats) -> Floats:
    """The errors, or the probabilities of the truth."""
    if task == "regression":
        return outputs - Y
    of_truth = np.where(Y == 1, outputs, 0 if task == "multiclass" else 1 - outputs)
    if task == "multiclass":
        of_truth = of_truth.sum(axis=1, keepdims=True)
    return np.maximum(of_truth, _SMALLEST_PROBABILITY)
