"""Adam: θ ← θ − α · mean / (√(mean square) + ε), of the recent gradients of each parameter."""

import math
from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.objective import Objective
from thetalab.optimizers.mini_batches import epochs, flush_tiny
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Keeps decaying sums and works in place. Dividing by the sums' total weights makes them means."""

    def __init__(self, like: Floats) -> None:
        self.sum, self.sum_of_squares, self.updates = np.zeros_like(like), np.zeros_like(like), 0

    def __call__(self, theta: Floats, gradient: Floats, rate: float) -> None:
        self.updates += 1
        self.sum *= _BETA_1
        self.sum += gradient
        self.sum_of_squares *= _BETA_2
        self.sum_of_squares += np.square(gradient, out=gradient)
        weight = (1 - _BETA_1**self.updates) / (1 - _BETA_1)
        root_weight = math.sqrt((1 - _BETA_2**self.updates) / (1 - _BETA_2))

        move = np.sqrt(self.sum_of_squares, out=gradient)
        move += _EPSILON * root_weight
        np.divide(self.sum, move, out=move)
        move *= rate * root_weight / weight
        theta -= move
        if self.updates % 100 == 0:
            flush_tiny(self.sum)


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    return epochs(objective, start, settings, lambda: Adam(start))


OPTIMIZER = Optimizer(
    steps,
    "gradient",
    Settings(max_iter=500, tol=1e-5),
    reads=("learning_rate", "max_iter", "tol", "batch_size"),
    left_to_model=("learning_rate", "max_iter"),
    near_enough=1e-3,
    takes_sparse=True,
    stochastic=True,
)
