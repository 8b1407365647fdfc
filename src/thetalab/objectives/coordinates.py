"""Standard coordinates: those in which one step size suits every parameter, whatever the features' units."""

from functools import cached_property

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples


class Coordinates:
    """θ's own, for a model that knows no better."""

    def __init__(self, size: int) -> None:
        self.size = size

    @cached_property
    def units(self) -> Floats:
        """How far each parameter moves for a standard step of 1."""
        return np.ones(self.size)

    def standard_gradient(self, gradient: Floats) -> Floats:
        return gradient

    def from_standard(self, move: Floats) -> Floats:
        return move


class ZScoredCoordinates(Coordinates):
    """The weights that a linear model, with θ = [b; W], would have if its features were z-scored."""

    def __init__(self, examples: Examples, ridge: float) -> None:
        self.examples, self.ridge = examples, ridge
        self.shape = (1 + examples.X.shape[1], examples.Y.shape[1])

    @cached_property
    def row_units(self) -> Floats:
        """A unit for each row of θ. It is 0 for what must stay 0, such as a constant feature's weight."""
        variance = self.examples.variance
        spread = np.sqrt(variance + self.ridge / len(self.examples))
        units = np.divide(1, spread, out=np.zeros_like(spread), where=variance > 0)
        return np.concatenate([[float(self.examples.fit_intercept)], units])

    @cached_property
    def units(self) -> Floats:
        return np.repeat(self.row_units, self.shape[1])

    def standard_gradient(self, gradient: Floats) -> Floats:
        G = gradient.reshape(self.shape).copy()
        G[1:] -= self.examples.centre[:, None] * G[0]
        return G.ravel() * self.units

    def from_standard(self, move: Floats) -> Floats:
        Move = (move * self.units).reshape(self.shape)
        Move[0] -= self.examples.centre @ Move[1:]
        return Move.ravel()
