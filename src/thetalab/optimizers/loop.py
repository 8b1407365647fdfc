"""The one training loop: it records an optimizer's steps, and decides when and how they have ended."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Literal

import numpy as np

from thetalab.objectives import Objective
from thetalab.optimizers.distance import gradient_norm
from thetalab.optimizers.optimizer import Iterate, Optimizer, Point, Settings

FitStatus = Literal["converged", "stalled", "out_of_iterations", "diverged", "stopped_early", "completed"]
"""`completed` is for a method that runs a planned schedule, and has no optimum to reach."""
Watch = Callable[[int, Point], bool | None]
"""Sees each iteration's number and point, and may return True to stop early."""

# A cost this many times the first is on its way to infinity.
_BLOW_UP = 1e6
# A cross-entropy grows too slowly for that. It bounces about above the first, and gets this long to return.
_GRACE = 30


@dataclass(frozen=True)
class Solution(Generic[Point]):
    point: Point
    status: FitStatus
    costs: list[float]
    distance: float
    learning_rate: float | None = None


def minimise(
    optimizer: Optimizer,
    objective: object,
    start: Point,
    settings: Settings,
    watch: Watch[Point] | None = None,
) -> Solution[Point]:
    # Overflow is how divergence shows itself, and the status reports it.
    with np.errstate(over="ignore", invalid="ignore"):
        costs: list[float] = []
        status: FitStatus = "out_of_iterations"
        steps = optimizer.steps(objective, start, settings)
        for iteration, step in enumerate(islice(steps, 1 + settings.max_iter)):
            if costs and _diverges(step, costs, optimizer):
                status = "diverged"
                break
            last = step
            costs.append(step.cost)
            if watch and watch(iteration, step.point):
                status = "stopped_early"
                break
            if step.settled and settings.tol > 0:
                status = "stalled"
                break
        distance = _distance(last, objective)
    # Only the distance proves an optimum: a stopping test also fires when progress is merely slow.
    if status in ("stalled", "out_of_iterations") and distance <= optimizer.near_enough:
        status = "converged"
    elif not math.isfinite(last.cost) or (last.learning_rate and last.cost > _ceiling(costs, optimizer)):
        status = "diverged"
    return Solution(last.point, status, costs, distance, last.learning_rate)


def _ceiling(costs: list[float], optimizer: Optimizer) -> float:
    """The most that a descending cost can be, allowing for mini-batch noise or for rounding."""
    return costs[0] * (2 if optimizer.stochastic else 1 + 1e-9)


def _diverges(step: Iterate[Point], costs: list[float], optimizer: Optimizer) -> bool:
    if not math.isfinite(step.cost):
        return True
    if step.learning_rate is None:  # The others choose their own steps, and an SVM's cost may rise.
        return False
    return step.cost > _BLOW_UP * costs[0] > 0 or min(costs[-_GRACE:]) > _ceiling(costs, optimizer)


def _distance(step: Iterate[Point], objective: object) -> float:
    if step.distance is not None:
        return step.distance
    assert isinstance(objective, Objective)
    theta = np.asarray(step.point)
    return gradient_norm(objective, theta, objective.evaluate(theta)[1])
