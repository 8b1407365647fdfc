"""Kernels, and the rows of a kernel matrix that is too large to hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.matrices import Matrix, dense

_CACHE_BYTES, _ROWS_AT_ONCE = 256 * 2**20, 256
# e⁻⁴⁰ is lost in rounding. Far smaller values are denormal, and arithmetic on them is many times slower.
_LEAST_EXPONENT = -40


def gaussian_kernel(A: Floats, B: Floats, sigma: float) -> Floats:
    """exp(−‖a − b‖² / 2σ²) for each row a of A and b of B."""
    K = np.empty((len(A), len(B)))
    for rows, block in gaussian_blocks(A, B, sigma):
        K[rows] = block
    return K


def gaussian_blocks(A: Floats, B: Floats, sigma: float) -> Iterator[tuple[slice, Floats]]:
    """The same matrix, a few rows at a time."""
    centre = B.mean(axis=0) if len(B) else np.zeros(B.shape[1])
    right = np.ascontiguousarray(_factors(B, centre, sigma)[1].T)
    for rows in row_blocks(len(A), max(B.shape), 2**19):
        yield rows, _exponentiate(_factors(A[rows], centre, sigma)[0] @ right)


def _exponentiate(exponents: Floats, clip: bool = True) -> Floats:
    """In place. With a tiny σ, rounding can also make an exponent hugely positive."""
    if clip:
        exponents.clip(_LEAST_EXPONENT, 0, out=exponents)
    np.exp(exponents, out=exponents)
    return exponents


def _factors(X: Floats, centre: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Rows [x, −½‖x‖², 1] and [x, 1, −½‖x‖²]: one matrix product of them gives every −½‖a − b‖².

    Centring changes no distance, and keeps the three terms small enough to cancel accurately.
    """
    scaled = (X - centre) / sigma
    half_norms, ones = -0.5 * np.einsum("ij,ij->i", scaled, scaled), np.ones(len(X))
    return np.column_stack([scaled, half_norms, ones]), np.column_stack([scaled, ones, half_norms])


class KernelLeastSquares(NamedTuple):
    """J = (‖b + KA − Y‖² + λ tr(AᵀKA)) / 2m. θ is the (1 + m, k) matrix [b; A]."""

    examples: Examples
    kernel_matrix: Floats
    ridge: float


class Kernel(ABC):
    """The m × m kernel matrix K of the training rows, of which only parts are ever computed."""

    @abstractmethod
    def block(self, rows: Ints) -> Floats:
        """K[rows, rows]."""

    @abstractmethod
    def combine(self, rows: Ints, coefficients: Floats) -> Floats:
        """coefficients @ K[rows, :]."""


class LinearKernel(Kernel):
    def __init__(self, X: Matrix) -> None:
        self.X = X

    def block(self, rows: Ints) -> Floats:
        chosen = self.X[rows]
        return dense(chosen @ chosen.T)

    def combine(self, rows: Ints, coefficients: Floats) -> Floats:
        scores: Floats = self.X @ (coefficients @ self.X[rows])
        return scores


class GaussianKernel(Kernel):
    """Keeps the latest rows in a cache of fixed size, which every class, fold and C then shares."""

    def __init__(self, X: Floats, sigma: float) -> None:
        m = len(X)
        left, right = _factors(X, X.mean(axis=0), sigma)
        reach = -left[:, -2].min()  # The largest ½‖x/σ‖². No exponent is below −4 times this.
        # float32 is twice as fast. Its error in an exponent is 1e-7 of the reach.
        dtype = np.dtype(np.float32 if m > 1000 and reach < 1000 else np.float64)
        self._clips = -4 * reach < _LEAST_EXPONENT
        self._left, self._right = left.astype(dtype), np.ascontiguousarray(right.T, dtype)
        capacity = min(m, max(1, _CACHE_BYTES // (m * dtype.itemsize)))
        self._cache = np.empty((capacity, m), dtype)
        self._row_in_slot, self._slot_of_row = np.full(capacity, -1), np.zeros(m, int)
        self._next_slot = 0

    def block(self, rows: Ints) -> Floats:
        return _exponentiate(self._left[rows] @ self._right[:, rows], self._clips)

    def combine(self, rows: Ints, coefficients: Floats) -> Floats:
        capacity, m = self._cache.shape
        total, coefficients = np.zeros(m), coefficients.astype(self._cache.dtype)
        slots = self._slot_of_row[rows]
        cached = self._row_in_slot[slots] == rows
        hits, misses = np.flatnonzero(cached), np.flatnonzero(~cached)
        for part in row_blocks(len(hits), m, 2**18):
            total += coefficients[hits[part]] @ self._cache[slots[hits[part]]]
        for part in row_blocks(len(misses), 1, min(capacity, _ROWS_AT_ONCE)):
            total += coefficients[misses[part]] @ self._compute(rows[misses[part]])
        return total

    def _compute(self, rows: Ints) -> Floats:
        """K[rows, :], written over the cache's oldest rows."""
        first = self._next_slot if self._next_slot + len(rows) <= len(self._cache) else 0
        self._next_slot = first + len(rows)
        slots = np.arange(first, self._next_slot)
        self._row_in_slot[slots], self._slot_of_row[rows] = rows, slots
        exponents = np.matmul(self._left[rows], self._right, out=self._cache[first : self._next_slot])
        return _exponentiate(exponents, self._clips)
