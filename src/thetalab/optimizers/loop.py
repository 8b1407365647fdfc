"""The one training loop: it records an optimizer's steps, and decides when and how they have ended."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal

import numpy as np

from thetalab.objectives.objective import Objective
from thetalab.optimizers.optimizer import Optimizer, Point, Settings, Step

Status = Literal["converged", "stalled", "out_of_iterations", "diverged", "stopped_early"]

# A cost this many times the first is on its way to infinity.
_BLOW_UP = 1e6


@dataclass(frozen=True)
class Solution(Generic[Point]):
    point: Point
    status: Status
    costs: list[float]
    distance: float
    learning_rate: float | None = None


def minimise(
    optimizer: Optimizer,
    objective: object,
    start: Point,
    settings: Settings,
    watch: Callable[[int, Point], bool | None] = lambda iteration, point: None,
) -> Solution[Point]:
    """`watch` sees the point after each iteration, and may return True to stop early."""
    # Overflow is how divergence shows itself, and the status reports it.
    with np.errstate(over="ignore", invalid="ignore"):
        steps = optimizer.steps(objective, start, settings)
        last: Step[Point] = next(steps)
        costs, ending = [last.cost], _ending(last, last.cost, settings)
        watch(0, last.point)
        while ending is None and len(costs) <= settings.max_iter:
            step = next(steps)
            ending = _ending(step, costs[0], settings)
            if ending != "diverged":
                last = step
                costs.append(step.cost)
                if watch(len(costs) - 1, step.point):
                    ending = "stopped_early"
        distance = _distance(last, objective)
    status: Status = ending or "out_of_iterations"
    if status in ("stalled", "out_of_iterations"):
        # Only the distance proves an optimum: a stopping test also fires when progress is merely slow.
        if distance <= optimizer.near_enough:
            status = "converged"
        elif last.learning_rate and costs[-1] > costs[0] * (2 if optimizer.stochastic else 1):
            status = "diverged"  # The logistic cost grows too slowly to overflow; it bounces instead.
    return Solution(last.point, status, costs, distance, last.learning_rate)


def _ending(step: Step[Point], first_cost: float, settings: Settings) -> Status | None:
    if not math.isfinite(step.cost) or (step.learning_rate and step.cost > _BLOW_UP * first_cost > 0):
        return "diverged"
    return "stalled" if step.settled and settings.tol > 0 else None


def _distance(step: Step[Point], objective: object) -> float:
    if step.distance is not None:
        return step.distance
    assert isinstance(objective, Objective)
    theta = np.asarray(step.point)
    return objective.gradient_norm(theta, objective.evaluate(theta)[1])
