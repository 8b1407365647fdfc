"""The training rows, with the summaries of them that fits for different λ can share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives.matrices import Matrix, dense, is_sparse, squared


def row_blocks(rows: int, width: int, entries: int = 2**20) -> Iterator[slice]:
    """Slices of about `entries` numbers each, which keep temporaries small however long the table."""
    height = max(1, entries // max(1, width))
    return (slice(first, first + height) for first in range(0, rows, height))


def _rows_of(matrix: Matrix, rows: "slice | Ints") -> Matrix:
    # On short rows `take` is several times quicker than indexing, but it first copies a strided array.
    positions = isinstance(rows, np.ndarray) and rows.dtype != bool
    if positions and not is_sparse(matrix) and matrix.flags.c_contiguous:
        return matrix.take(rows, axis=0)
    return matrix[rows]


@dataclass(frozen=True)
class Examples:
    X: Matrix
    Y: Floats
    row_weights: "Floats | None" = None
    """What multiplies each loss: (m, 1) or (m, k), averaging 1 down the rows."""
    fit_intercept: bool = True
    repeats: "Floats | None" = None
    """(m,): the part of `row_weights` that is not for classes. Means and variances count it too."""

    def __len__(self) -> int:
        return len(self.Y)

    @property
    def sparse(self) -> bool:
        return is_sparse(self.X)

    def take(self, rows: "slice | Ints") -> "Examples":
        weights, repeats = (None if each is None else each[rows] for each in (self.row_weights, self.repeats))
        return Examples(_rows_of(self.X, rows), _rows_of(self.Y, rows), weights, self.fit_intercept, repeats)

    def astype(self, dtype: type[np.floating]) -> "Examples":
        weights = None if self.row_weights is None else self.row_weights.astype(dtype)
        X = self.X.astype(dtype) if self.sparse else np.ascontiguousarray(self.X, dtype)
        return Examples(X, np.ascontiguousarray(self.Y, dtype), weights, self.fit_intercept, self.repeats)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share in a mean."""
        repeats = np.ones(len(self), self.X.dtype) if self.repeats is None else self.repeats
        return repeats / float(repeats.sum())

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = self.shares @ self.X
        return mean

    @cached_property
    def squares(self) -> Matrix:
        return squared(self.X)

    @property
    def centre(self) -> Floats:
        """What an intercept can take out of each feature."""
        return self.mean if self.fit_intercept else np.zeros_like(self.mean)

    @property
    def target_centre(self) -> Floats:
        mean: Floats = np.average(self.Y, axis=0, weights=self.repeats)
        return mean if self.fit_intercept else np.zeros_like(mean)

    @cached_property
    def variance(self) -> Floats:
        """Each feature's mean square about `centre`; exactly 0 for a constant."""
        if self.sparse:
            squares = self.shares @ self.squares
        elif self.repeats is None:
            squares = np.einsum("ij,ij->j", self.X, self.X) / len(self)
        else:
            squares = np.einsum("i,ij,ij->j", self.shares, self.X, self.X)
        variance: Floats = squares - self.centre**2
        # That subtraction loses the digits of a column that lies far from 0.
        for column in np.flatnonzero(variance < 1e-6 * squares):
            offsets = dense(self.X[:, [column]])[:, 0] - self.X[0, column]
            variance[column] = self.shares @ (offsets - self.shares @ offsets) ** 2
        return variance

    @cached_property
    def target_scale(self) -> float:
        """The targets' own unit, by which a gradient is judged."""
        deviations = (self.Y - self.Y[0]).ravel()
        offsets = self.Y.mean(axis=0) - self.Y[0]
        spread = float(np.sqrt(max(deviations @ deviations / len(self) - offsets @ offsets, 0)))
        return spread or float(np.abs(self.Y[0]).max()) or 1.0

    def weigh(self, matrix: Floats, rows: slice = slice(None)) -> Floats:
        """Each row times the root of its repeats, which turns weighted least squares into the plain kind."""
        return matrix if self.repeats is None else np.sqrt(self.repeats[rows, None]) * matrix

    def centred_blocks(self, entries: int = 2**20) -> Iterator[Floats]:
        """[X Y], centred and weighed, a few rows at a time."""
        centre = np.concatenate([self.centre, self.target_centre])
        for rows in row_blocks(len(self), len(centre), entries):
            yield self.weigh(np.hstack([self.X[rows], self.Y[rows]]) - centre, rows)

    @cached_property
    def products(self) -> tuple[Floats, Floats, float]:
        """XᵀX, XᵀY and Σ y² of the centred table, without making a centred copy of X."""
        n = self.X.shape[1]
        if self.repeats is not None:
            whole: Floats = reduce(np.add, (block.T @ block for block in self.centred_blocks()))
            return whole[:n, :n], whole[:n, n:], float(whole[n:, n:].trace())
        Y = self.Y - self.target_centre
        gram = self.X.T @ self.X - len(self) * np.outer(self.centre, self.centre)
        return gram, self.X.T @ Y - np.outer(self.centre, Y.sum(axis=0)), float(np.vdot(Y, Y))

    @cached_property
    def triangle(self) -> Floats:
        """R in the QR factorization of the centred [X Y]: the same least squares in n + k rows."""
        width = self.X.shape[1] + self.Y.shape[1]
        R = np.empty((0, width))
        for block in self.centred_blocks(max(2**20, 4 * width**2)):
            R = np.asarray(np.linalg.qr(np.vstack([R, block]), mode="r"))
        return R
