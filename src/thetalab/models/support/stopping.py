"""When to stop, for families that learn step by step.

A lone fit sets some of its rows aside to judge that. Folds that are fitted together learn from all their
rows: each is judged by the other folds' held-out rows, so that its own stay fit to score it.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.objectives import Examples


def watched_rows(request: FitRequest[Any], targets: ScaledTargets, share: float) -> tuple[Ints, Examples]:
    """The rows to learn from, and those whose cost is watched. With a `share` of 0 there are none."""
    if request.held_out is None or not share:
        train, held = request.holdout(share)
        return train, targets.examples.take(held)
    Y = request.held_out.Y
    if targets.loss.log_link:
        Y = Y / np.exp(targets.offset)
    else:
        Y = (Y - targets.offset) / np.where(targets.factor > 0, targets.factor, 1)
    return np.arange(len(request.examples)), replace(request.held_out, Y=Y)


def judging_costs(costs: Floats) -> Floats:
    """From the (fits, steps) costs on each fit's watched rows, those that decide when each fit stops."""
    return costs if len(costs) == 1 else (costs.sum(axis=0) - costs) / (len(costs) - 1)
