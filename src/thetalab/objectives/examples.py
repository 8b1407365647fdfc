"""The training rows, with the summaries of them that fits for different λ can share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thetalab.base.arrays import Floats, Ints


def row_blocks(rows: int, width: int, entries: int = 2**20) -> Iterator[slice]:
    """Slices of about `entries` numbers each, which keep temporaries small however long the table."""
    height = max(1, entries // max(1, width))
    return (slice(first, first + height) for first in range(0, rows, height))


@dataclass(frozen=True)
class Examples:
    X: Floats
    Y: Floats
    row_weights: "Floats | None" = None
    """What multiplies each loss: (m, 1) or (m, k), averaging 1 down the rows."""
    fit_intercept: bool = True

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: "slice | Ints") -> "Examples":
        weights = None if self.row_weights is None else self.row_weights[rows]
        return Examples(self.X[rows], self.Y[rows], weights, self.fit_intercept)

    def astype(self, dtype: type[np.floating]) -> "Examples":
        weights = None if self.row_weights is None else self.row_weights.astype(dtype)
        X, Y = (np.ascontiguousarray(matrix, dtype) for matrix in (self.X, self.Y))
        return Examples(X, Y, weights, self.fit_intercept)

    @cached_property
    def mean(self) -> Floats:
        return np.ones(len(self), self.X.dtype) @ self.X / len(self)

    @property
    def centre(self) -> Floats:
        """What an intercept can take out of each feature."""
        return self.mean if self.fit_intercept else np.zeros_like(self.mean)

    @property
    def target_centre(self) -> Floats:
        return self.Y.mean(axis=0) if self.fit_intercept else np.zeros(self.Y.shape[1])

    @cached_property
    def variance(self) -> Floats:
        """Each feature's mean square about `centre`; exactly 0 for a constant."""
        squares = np.einsum("ij,ij->j", self.X, self.X) / len(self)
        variance: Floats = squares - self.centre**2
        # That subtraction loses the digits of a column that lies far from 0.
        for column in np.flatnonzero(variance < 1e-6 * squares):
            variance[column] = np.var(self.X[:, column] - self.X[0, column])
        return variance

    @cached_property
    def target_scale(self) -> float:
        """The targets' own unit, by which a gradient is judged."""
        deviations = (self.Y - self.Y[0]).ravel()
        offsets = self.Y.mean(axis=0) - self.Y[0]
        spread = float(np.sqrt(max(deviations @ deviations / len(self) - offsets @ offsets, 0)))
        return spread or float(np.abs(self.Y[0]).max()) or 1.0

    @cached_property
    def products(self) -> tuple[Floats, Floats, float]:
        """XᵀX, XᵀY and Σ y² of the centred table, without making a centred copy of X."""
        Y = self.Y - self.target_centre
        gram = self.X.T @ self.X - len(self) * np.outer(self.centre, self.centre)
        return gram, self.X.T @ Y - np.outer(self.centre, Y.sum(axis=0)), float(np.vdot(Y, Y))

    @cached_property
    def triangle(self) -> Floats:
        """R in the QR factorization of the centred [X Y]: the same least squares in n + k rows."""
        width = self.X.shape[1] + self.Y.shape[1]
        centre = np.concatenate([self.centre, self.target_centre])
        R = np.empty((0, width))
        for rows in row_blocks(len(self), width, max(2**20, 4 * width**2)):
            stacked = np.vstack([R, np.hstack([self.X[rows], self.Y[rows]]) - centre])
            R = np.asarray(np.linalg.qr(stacked, mode="r"))
        return R
