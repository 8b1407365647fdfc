"""SOAP (Vyas et al., 2024): Adam in the axes along which a weight matrix's gradients are uncorrelated.

Adam scales each weight alone, and so crawls where inputs are correlated, as the sines of one column are.
"""

import numpy as np

from thetalab.base.arrays import Floats

_MEMORY, _WATCH_EVERY = 0.9, 4
_FIRST_TURN, _TURN_EVERY = 10, 40
# Finding the axes of a longer side would take more time than they save.
_LONGEST_SIDE = 512


class Axes:
    """Those of a stack of matrices. The arguments are views of its gradient and of Adam's sums for it."""

    def __init__(self, gradient: Floats, sums: Floats, sums_of_squares: Floats) -> None:
        # The columns' side is the rows' side of the transposes.
        sides = [(gradient, sums, sums_of_squares), (gradient.mT, sums.mT, sums_of_squares.mT)]
        self.sides = [side for side in sides if 1 < side[0].shape[1] <= _LONGEST_SIDE]
        self.products = [np.zeros((len(G), G.shape[1], G.shape[1]), G.dtype) for G, _, _ in self.sides]
        self.axes = [each + np.eye(each.shape[1], dtype=each.dtype) for each in self.products]

    def turn_in(self, step: int) -> None:
        """Write the gradient in the axes, which now and then are found anew."""
        for at, (G, sums, sums_of_squares) in enumerate(self.sides):
            if step % _WATCH_EVERY == 0 or step < _FIRST_TURN:
                self.products[at] = _MEMORY * self.products[at] + G @ G.mT
            is_due = step % _TURN_EVERY == 0 or step == _FIRST_TURN
            if is_due and np.isfinite(self.products[at]).all():
                axes = np.linalg.eigh(self.products[at]).eigenvectors
                change, self.axes[at] = axes.mT @ self.axes[at], axes
                sums[:], sums_of_squares[:] = change @ sums, np.square(change) @ sums_of_squares
            G[:] = self.axes[at].mT @ G

    def turn_back(self) -> None:
        """From Adam's move, which has replaced the gradient, to the move of the weights themselves."""
        for (G, _, _), axes in zip(self.sides, self.axes, strict=True):
            G[:] = axes @ G
