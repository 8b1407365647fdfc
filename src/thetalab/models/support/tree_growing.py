"""Growing one tree on binned columns, a level at a time, in the layout that `tree_walking` describes."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints

# A row's code in a column is how many thresholds lie below it. With a shift of up to 15 it fits a byte.
THRESHOLDS = 240
_CODES = 256


def find_thresholds(X: Floats) -> Floats:
    """(n, THRESHOLDS), evenly spread over each column's distinct values. The last one splits nothing off."""
    thresholds = np.full((X.shape[1], THRESHOLDS), np.inf)
    for found, column in zip(thresholds, X.T, strict=True):
        values = np.unique(column).astype(np.float64)
        if gaps := len(values) - 1:
            below = ((np.arange(THRESHOLDS - 1) + 0.5) * gaps / (THRESHOLDS - 1)).astype(int)
            found[:-1] = (values[below] + values[below + 1]) / 2
    return thresholds


def encode(X: Floats, thresholds: Floats) -> Ints:
    """(n, m) codes. A code exceeds t exactly where the value exceeds threshold t."""
    codes = np.empty(X.shape[::-1], np.uint8)
    for column, values in enumerate(X.T):
        codes[column] = np.searchsorted(thresholds[column], values)
    return codes


class Tree(NamedTuple):
    splits: Ints
    """Each split's place in the flattened thresholds."""
    leaves: Ints
    """The leaf of every row, sampled or not."""
    gains: Floats
    """How far the splits on each of the sampled columns lowered the cost."""


@dataclass(frozen=True)
class TreeGrower:
    depth: int
    bins: int
    ridge: float
    rng: np.random.Generator

    def grow(self, codes: Ints, columns: Ints, sample: Ints, derivatives: Floats) -> Tree:
        """`derivatives` has a column per row of `sample`: one gradient or more, and last the curvature."""
        # Neighbouring codes share a bin. Each tree shifts the bins anew, so all thresholds get their turn.
        per_bin = _CODES // self.bins
        shifts = self.rng.integers(0, per_bin, len(columns), np.uint8)
        bins = (codes[columns].take(sample, axis=1) + shifts[:, None]) // per_bin
        cells = bins.T.astype(np.intp, order="C")
        cells += self.bins * np.arange(len(columns))

        rows = np.arange(codes.shape[1])
        position, splits, gains = np.zeros_like(rows), [], np.zeros(len(columns))
        sums = self._running_sums(cells, derivatives, nodes=1)
        for level in range(self.depth):
            if level:
                sums = self._sums_of_children(sums, cells, derivatives, position.take(sample))
            best, last_bin, gain = self._best_splits(sums)
            column = columns[best]
            threshold = np.minimum((last_bin + 1) * per_bin - shifts[best], THRESHOLDS) - 1
            goes_right = codes.take((column * len(rows)).take(position) + rows) > threshold.take(position)
            position += goes_right * (1 << level)
            splits.append(column * THRESHOLDS + threshold)
            gains += np.bincount(best, gain, len(columns))
        return Tree(np.concatenate(splits), position, gains)

    def _running_sums(self, cells: Ints, derivatives: Floats, nodes: int) -> Floats:
        """(derivative, node, column, bin): the sum over the node's rows in that bin and the lower ones."""
        columns = cells.shape[1]
        histograms = np.zeros((len(derivatives), nodes * columns * self.bins), np.float32)
        for histogram, values in zip(histograms, derivatives.repeat(columns, axis=1), strict=True):
            np.add.at(histogram, cells.ravel(), values)
        sums: Floats = histograms.reshape(-1, self.bins) @ _accumulator(self.bins)
        return sums.reshape(len(derivatives), nodes, columns, self.bins)

    def _sums_of_children(self, sums: Floats, cells: Ints, derivatives: Floats, position: Ints) -> Floats:
        """Only the smaller child's rows are added up. Its sibling has the rest of the parent's sums."""
        _, parents, columns, _ = sums.shape
        counts = np.bincount(position, minlength=2 * parents)
        right_is_smaller = counts[parents:] < counts[:parents]
        rows = np.concatenate([~right_is_smaller, right_is_smaller]).take(position).nonzero()[0]
        cells = cells.take(rows, axis=0)
        cells += ((position.take(rows) & (parents - 1)) * (columns * self.bins))[:, None]
        smaller = self._running_sums(cells, derivatives.take(rows, axis=1), parents)
        children = np.empty((len(sums), 2 * parents, columns, self.bins), np.float32)
        places = np.arange(parents) + parents * right_is_smaller
        children[:, places], children[:, places ^ parents] = smaller, sums - smaller
        return children

    def _best_splits(self, left: Floats) -> tuple[Ints, Ints, Floats]:
        """Each node's column, last bin on the left, and gain. After the last bin, a node stays whole."""
        merit = self._merit(left)
        merit += self._merit(left[..., -1:] - left)
        merit = merit.reshape(len(merit), -1)
        best = merit.argmax(axis=1)
        return *np.divmod(best, self.bins), merit[np.arange(len(best)), best] - merit[:, -1]

    def _merit(self, sums: Floats) -> Floats:
        """G² / (H + λ): twice what a Newton step on these rows takes off the cost."""
        merit: Floats = np.square(sums[0])
        for gradient in sums[1:-1]:
            merit += np.square(gradient)
        merit /= np.abs(sums[-1]) + self.ridge  # Rounding can leave an empty bin's H below 0.
        return merit


@cache
def _accumulator(bins: int) -> Floats:
    """A product with this triangle of ones is several times quicker than `np.cumsum`."""
    return np.triu(np.ones((bins, bins), np.float32))
