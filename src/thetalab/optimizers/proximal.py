"""Accelerated proximal gradient descent (FISTA), for penalties with corners.

Each iteration takes a gradient step from a point a little ahead of θ, and applies the penalty's prox to
the result. L1's prox sets small weights to exactly 0.
"""

import math
from collections.abc import Iterator

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.distance import gradient_norm, proximal_step
from thetalab.optimizers.line_search import Position, position_at
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings


def _descend(objective: Objective, origin: Position, rate: float) -> tuple[Position, float]:
    """A proximal step, with the rate halved until it is below 1 / (J's curvature along the step)."""
    while True:
        theta, move = proximal_step(objective, origin.theta, origin.gradient, rate)
        there = position_at(objective, theta)
        bend = (there.gradient - origin.gradient) @ (theta - origin.theta)
        if rate * bend <= move @ move or rate < 1e-30:
            return there, rate
        rate /= 2


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    here = ahead = position_at(objective, start)
    rate, pace = 1.0, 1.0
    while True:
        distance = gradient_norm(objective, here.theta, here.gradient)
        yield Iterate(here.theta, here.cost, distance, distance <= settings.tol)
        there, rate = _descend(objective, ahead, rate * 1.1)
        if there.cost > here.cost * (1 + 1e-14):  # The momentum overshot: start it again.
            rate /= 2 if ahead is here else 1
            ahead, pace = here, 1.0
            continue
        last_pace, pace = pace, (1 + math.sqrt(1 + 4 * pace**2)) / 2
        ahead = position_at(objective, there.theta + (last_pace - 1) / pace * (there.theta - here.theta))
        here = there


OPTIMIZER = Optimizer(
    steps,
    "gradient",
    Settings(max_iter=5000, tol=1e-6),
    uses_prox=True,
    takes_signs=True,
    warm_starts=True,
    takes_sparse=True,
)
