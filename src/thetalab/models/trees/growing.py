"""Growing one tree on binned columns, a level at a time, in the layout that `walking` describes."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.trees.binning import THRESHOLDS
from thetalab.models.trees.sampling import ColumnSampler, sample_rows


@dataclass(frozen=True)
class TreeGrower:
    """Grows trees on the loss's gradients G and curvatures H, which are (k, m)."""

    depth: int
    bins: int
    ridge: float
    row_share: float
    max_rows: int
    column_sampler: ColumnSampler
    rng: np.random.Generator

    def grow(self, codes: Ints, G: Floats, H: Floats) -> tuple[Ints, Ints]:
        """Each split's place in the flattened thresholds, and the leaf of every row, sampled or not."""
        rows, columns = np.arange(codes.shape[1]), self.column_sampler.draw()
        sample, derivatives = sample_rows(G, H, min(self.row_share * len(rows), self.max_rows), self.rng)
        # Neighbouring codes share a bin. Each tree shifts the bins anew, so all thresholds get their turn.
        per_bin = 256 // self.bins
        shifts = self.rng.integers(0, per_bin, len(columns), np.uint8)
        bins = (codes[columns].take(sample, axis=1) + shifts[:, None]) // per_bin
        cells = bins.T.astype(np.intp, order="C")
        cells += self.bins * np.arange(len(columns))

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
        self.column_sampler.record(columns, gains)
        return np.concatenate(splits), position

    def leaf_values(self, leaves: Ints, G: Floats, H: Floats) -> Floats:
        """(k, 2ᵈ). From the root down, a node's value is (λ · its parent's − G) / (λ + H)."""
        k = len(G)
        cells = (leaves + (np.arange(k) << self.depth)[:, None]).ravel()
        sums = np.array([np.bincount(cells, each.ravel(), k << self.depth) for each in (G, H)])
        values = np.zeros((k, 1, 1))
        for level in range(self.depth):
            gradient, curvature = sums.reshape(2, k, -1, 2, 1 << level).sum(axis=2)
            values = ((self.ridge * values - gradient) / (self.ridge + curvature)).reshape(k, 1, -1)
        return values[:, 0]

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
        # Rounding leaves an empty bin's G and H a little off 0, to either side.
        merit /= np.abs(sums[-1]) + max(self.ridge, 1e-3)
        return merit


@cache
def _accumulator(bins: int) -> Floats:
    """A product with this triangle of ones is several times quicker than `np.cumsum`."""
    return np.triu(np.ones((bins, bins), np.float32))
