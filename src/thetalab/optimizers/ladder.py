"""The course's way to choose α: try 0.001, then three times as much, and so on."""

from collections.abc import Callable
from itertools import pairwise

from thetalab.base.arrays import Floats
from thetalab.objectives import Examples, Objective

Update = Callable[[Floats, Floats, float], None]
"""(θ, gradient, α) → moves θ in place. It may overwrite the gradient."""

RUNG = 3.0
_FIRST_RATE, _MOST_RUNGS, _TRIAL_STEPS = 0.001, 60, 10


def climb_ladder(objective: Objective, batch: Examples, start: Floats, rule: Callable[[], Update]) -> float:
    """The largest rate at which a few updates by `rule` lower the cost on `batch` every time."""

    def descends_steadily(rate: float) -> bool:
        theta, update, costs = start.copy(), rule(), []
        for _ in range(_TRIAL_STEPS + 1):
            cost, gradient = objective.evaluate(theta, batch)
            costs.append(cost)
            update(theta, gradient, rate)
        rounding = 1e-12 * costs[0]
        return all(after <= before + rounding for before, after in pairwise(costs))

    # Unscaled features can make even the first rung too high, and then the way is down.
    rate, climbing = _FIRST_RATE, descends_steadily(_FIRST_RATE)
    for _ in range(_MOST_RUNGS):
        tried = rate * RUNG if climbing else rate / RUNG
        if descends_steadily(tried) != climbing:
            return min(rate, tried)
        rate = tried
    return _FIRST_RATE  # The cost is flat, so the rate makes no difference.
