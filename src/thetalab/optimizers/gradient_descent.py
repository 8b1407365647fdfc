"""Batch gradient descent: θ ← θ − α ∇J(θ), until J falls by less than ε · J in an iteration."""

from collections.abc import Iterator

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.ladder import RUNG, climb_ladder
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings


def _update(theta: Floats, gradient: Floats, rate: float) -> None:
    theta -= rate * gradient


def steps(objective: Objective, theta: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    rate, automatic = settings.learning_rate, settings.learning_rate == "auto"
    if rate == "auto":
        rate = climb_ladder(objective, objective.examples, theta, lambda: _update)
    cost, gradient = objective.evaluate(theta)
    rounding = 1e-14 * cost
    yield Iterate(theta, cost, None, learning_rate=rate)
    while True:
        moved = theta - rate * gradient
        new_cost, new_gradient = objective.evaluate(moved)
        if automatic and new_cost > cost + rounding:
            rate /= RUNG  # J curves more sharply here than where the ladder was climbed.
            continue
        settled = abs(cost - new_cost) <= settings.tol * max(cost, rounding)
        theta, cost, gradient = moved, new_cost, new_gradient
        yield Iterate(theta, cost, None, settled, rate)


OPTIMIZER = Optimizer(
    steps,
    "gradient",
    Settings(max_iter=10_000, tol=1e-10),
    reads=("learning_rate", "max_iter", "tol"),
    takes_sparse=True,
)
