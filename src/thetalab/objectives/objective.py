"""J(θ) = (1/m) Σ loss + R(w) / m, for any model with a gradient.

θ is one flat vector: the biases, which are never penalised, and then the weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import Loss
from thetalab.objectives.penalty import Penalty

_BLOCK_ROWS = 8192


class Objective(ABC):
    def __init__(self, examples: Examples, loss: Loss, penalty: Penalty, biases: int, size: int) -> None:
        self.examples, self.loss, self.penalty = examples, loss, penalty
        self.size = size
        self.penalised = slice(biases, size)

    @abstractmethod
    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        """The mean loss on `batch`, and its gradient in a new array."""

    def mean_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        """The same, in blocks of rows: each is still in the cache when the gradient needs it again."""
        if len(batch) <= _BLOCK_ROWS:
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

    # Standard coordinates are those in which one step size suits every parameter, whatever the
    # features' units. A model that knows no better keeps its own.

    @property
    def units(self) -> Floats:
        """How far each parameter moves for a standard step of 1."""
        return np.ones(self.size)

    def standard_gradient(self, gradient: Floats) -> Floats:
        return gradient

    def from_standard(self, move: Floats) -> Floats:
        return move

    def preconditioner(self, theta: Floats) -> Callable[[Floats], Floats]:
        """A cheap stand-in for gradient → H⁻¹ · gradient near θ, up to a factor."""
        return lambda gradient: self.from_standard(self.standard_gradient(gradient))

    def proximal_step(self, theta: Floats, gradient: Floats, rate: float) -> tuple[Floats, Floats]:
        """A standard gradient step, then the penalty's shrinking: the new θ, and the standard move."""
        move = -rate * self.standard_gradient(gradient)
        units = self.units[self.penalised]
        stepped = theta[self.penalised] + units * move[self.penalised]
        shrunk = self.penalty.shrink(stepped, rate * units**2 / len(self.examples))
        move[self.penalised] += (shrunk - stepped) / np.where(units > 0, units, 1)
        moved = theta + self.from_standard(move)
        moved[self.penalised] = shrunk  # Keeps the zeros exact.
        return moved, move

    def gradient_norm(self, theta: Floats, gradient: Floats) -> float:
        """The largest entry of the gradient, free of the units of features and targets. 0 at an optimum."""
        _, move = self.proximal_step(theta, gradient, rate=1.0)
        return float(np.abs(move).max()) / self.examples.target_scale
