"""J(θ) = (1/m) Σ loss + R(w) / m, for any model with a gradient.

θ is one flat vector: the biases, which are never penalised, and then the weights.
"""

from abc import ABC, abstractmethod

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.coordinates import Coordinates
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import Loss
from thetalab.objectives.penalty import Penalty

_BLOCK_ROWS = 8192


class Objective(ABC):
    def __init__(self, examples: Examples, loss: Loss, penalty: Penalty, biases: int, size: int) -> None:
        self.examples, self.loss, self.penalty = examples, loss, penalty
        self.size = size
        self.penalised = slice(biases, size)
        self.coordinates = Coordinates(size)

    @abstractmethod
    def scores(self, theta: Floats, X: Floats) -> Floats:
        """Z, which the loss turns into the hypothesis hθ(x)."""

    @abstractmethod
    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        """The mean loss on `batch`, and its gradient in a new array."""

    def mean_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        """The same, in blocks of rows: each is still in the cache when the gradient needs it again."""
        if len(batch) <= _BLOCK_ROWS or batch.sparse:
            return self.block_loss(theta, batch)
        cost, gradient = 0.0, np.zeros_like(theta)
        for rows in row_blocks(len(batch), 1, _BLOCK_ROWS):
            block = batch.take(rows)
            block_cost, block_gradient = self.block_loss(theta, block)
            cost += block_cost * len(block) / len(batch)
            gradient += block_gradient * (len(block) / len(batch))
        return cost, gradient

    def evaluate(self, theta: Floats, batch: Examples | None = None) -> tuple[float, Floats]:
        """J and the gradient of its smooth part; with `batch`, their estimates from those rows."""
        cost, gradient = self.mean_loss(theta, self.examples if batch is None else batch)
        weights, m = theta[self.penalised], len(self.examples)
        if self.penalty.ridge:
            decay = (self.penalty.ridge / m) * weights
            cost += 0.5 * float(decay @ weights)
            gradient[self.penalised] += decay
        return cost + self.penalty.rough_cost(weights) / m, gradient
