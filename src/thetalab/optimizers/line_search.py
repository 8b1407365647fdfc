"""Backtracking: shorten a step until J falls by a fair share of what its slope promised."""

from typing import NamedTuple

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective

_FAIR_SHARE, _MOST_TRIES = 1e-4, 30


class Position(NamedTuple):
    theta: Floats
    cost: float
    gradient: Floats


def position_at(objective: Objective, theta: Floats) -> Position:
    return Position(theta, *objective.evaluate(theta))


def backtrack(objective: Objective, here: Position, direction: Floats) -> tuple[Position, float]:
    """Where the step ends, and its length. That is 0 if rounding hides any further descent."""
    slope, length = float(here.gradient @ direction), 1.0
    for _ in range(_MOST_TRIES):
        if not -slope * length > 1e-16 * here.cost:
            break
        there = position_at(objective, here.theta + length * direction)
        rise = there.cost - here.cost
        if rise <= _FAIR_SHARE * length * slope:
            return there, length
        # The lowest point of the parabola through what is known, within reason.
        length *= min(0.5, max(0.1, -slope * length / (2 * (rise - slope * length))))
    return here, 0.0
