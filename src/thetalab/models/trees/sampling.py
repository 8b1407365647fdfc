"""Which rows and columns a tree is grown on. Both are drawn where there is most to learn."""

import numpy as np

from thetalab.base.arrays import Floats, Ints

_MOST_GRADIENTS = 3
# Shares of the mean that every row and column is given, so that none is left out for good.
_ROW_FLOOR, _COLUMN_FLOOR = 0.3, 0.15
_MEMORY = 0.9


def sample_rows(
    G: Floats, H: Floats, count: float, rng: np.random.Generator, *, mix: bool
) -> tuple[Ints, Floats]:
    """About `count` rows, and their gradients and mean curvature. G and H are (k, m).

    A row's chance grows with its gradient, and dividing by that chance keeps all sums unbiased.
    """
    k, m = G.shape
    chances = np.ones(m, np.float32)
    if count < m and (sizes := np.sqrt(np.square(G).sum(axis=0))).any():
        sizes += _ROW_FLOOR * sizes.mean() * (sizes > 0)
        chances = np.minimum(sizes / sizes.sum() * count, 1)
    rows = (rng.random(m, np.float32) < chances).nonzero()[0]
    G, H = G.take(rows, axis=1), H.take(rows, axis=1)
    if mix and k > _MOST_GRADIENTS:  # A few random mixtures of many outputs rank the splits nearly as well.
        G = rng.standard_normal((_MOST_GRADIENTS, k), np.float32) @ G / _MOST_GRADIENTS**0.5
    return rows, np.concatenate([G, H.sum(axis=0, keepdims=True) / k]) / chances.take(rows)


class ColumnSampler:
    """Draws columns by their share of the gain when last drawn, so that idle ones cost little time."""

    def __init__(self, columns: int, count: int, rng: np.random.Generator) -> None:
        self.count, self.rng = count, rng
        self.shares, self.draws, self.totals = np.zeros((3, columns))

    def draw(self) -> Ints:
        # The small terms give a column that was never drawn the full share of 1.
        merit = (self.shares + 1e-9) / (self.draws + 1e-9)
        waits = self.rng.exponential(size=len(merit)) / (merit + _COLUMN_FLOOR * merit.mean())
        return np.argsort(waits)[: self.count]

    def record(self, columns: Ints, gains: Floats) -> None:
        self.shares[columns] = _MEMORY * self.shares[columns] + gains / (gains.sum() or 1)
        self.totals[columns] += gains
        self.draws[columns] = _MEMORY * self.draws[columns] + 1
