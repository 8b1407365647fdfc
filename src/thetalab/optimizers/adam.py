"""Adam: θ ← θ − α · mean / (√(mean square) + ε), of the recent gradients of each parameter."""

import math
from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.mini_batches import epochs, flush_tiny
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

_BETA_1, _EPSILON = 0.9, 1e-8


class Adam:
    """Keeps decaying sums and works in place. Dividing by the sums' total weights makes them means."""

    def __init__(self, like: Floats, beta_2: float = 0.999) -> None:
        self.beta_2 = beta_2
        self.sum, self.sum_of_squares, self.updates = np.zeros_like(like), np.zeros_like(like), 0

    def __call__(self, theta: Floats, gradient: Floats, rate: float) -> None:
        theta -= self.move(gradient, rate)

    def move(self, gradient: Floats, rate: float) -> Floats:
        """What to take off θ, written over the gradient."""
        self.updates += 1
        self.sum *= _BETA_1
        self.sum += gradient
        self.sum_of_squares *= self.beta_2
        self.sum_of_squares += np.square(gradient, out=gradient)
        weight = (1 - _BETA_1**self.updates) / (1 - _BETA_1)
        root_weight = math.sqrt((1 - self.beta_2**self.updates) / (1 - self.beta_2))

        move: Floats = np.sqrt(self.sum_of_squares, out=gradient)
        move += _EPSILON * root_weight
        np.divide(self.sum, move, out=move)
        move *= rate * root_weight / weight
        if self.updates % 100 == 0:
            flush_tiny(self.sum)
        return move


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
