"""Mini-batch gradient descent with momentum μ: v ← μv + gradient, then θ ← θ − αv."""

from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.mini_batches import epochs
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings


class Momentum:
    def __init__(self, like: Floats, momentum: float) -> None:
        self.velocity, self.momentum = np.zeros_like(like), momentum

    def __call__(self, theta: Floats, gradient: Floats, rate: float) -> None:
        self.velocity *= self.momentum
        self.velocity += gradient
        theta -= rate * self.velocity


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    return epochs(objective, start, settings, lambda: Momentum(start, settings.momentum))


OPTIMIZER = Optimizer(
    steps,
    "gradient",
    Settings(max_iter=500, tol=1e-5),
    reads=("learning_rate", "max_iter", "tol", "batch_size", "momentum"),
    left_to_model=("max_iter",),
    near_enough=1e-3,
    takes_sparse=True,
    stochastic=True,
)
