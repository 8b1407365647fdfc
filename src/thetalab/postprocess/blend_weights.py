"""A blend's weights, by greedy selection with replacement (Caruana et al., 2004)."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.evaluation.options import Deviance
from thetalab.evaluation.tallies import losses, probability_of_truth

# Every weight is a multiple of one over this, so a member that adds little is left out and costs no time.
_PICKS = 25


def blend_weights(
    task: Task, Y: Floats, outputs: Sequence[Floats], weights: Floats, deviance: Deviance | None = None
) -> Floats:
    """Each pick adds the member that lowers the average's cost most. `outputs` are out of fold."""
    if len(outputs) == 1:
        return np.ones(1)
    # Every cost needs only one figure per cell, and that of an average is the average of the members'.
    if task == "regression":
        figures = np.array(outputs)
    else:
        figures = np.maximum([probability_of_truth(task, Y, each) for each in outputs], 1e-12)
    total, picks = np.zeros(figures.shape[1:]), np.zeros(len(outputs))
    for count in range(1, _PICKS + 1):
        averages = (total + figures) / count
        costs = losses(task, Y, averages, deviance) if task == "regression" else -np.log(averages)
        best = int((costs.sum(axis=2) @ weights).argmin())
        total += figures[best]
        picks[best] += 1
    return picks / _PICKS
