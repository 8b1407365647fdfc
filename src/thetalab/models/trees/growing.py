"""Growing one tree on binned columns, in waves that each split some of its leaves.

Leaves are numbered as they appear. A leaf that splits passes its number on to its left child.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.trees.binning import THRESHOLDS
from thetalab.models.trees.sampling import ColumnSampler, sample_rows
from thetalab.objectives import row_blocks


class Wave(NamedTuple):
    """Leaves that split together. The rows whose code exceeds the threshold go to the new leaves."""

    leaves: Ints
    columns: Ints
    thresholds: Ints
    new: slice

    def route(self, codes: Ints, position: Ints, rows: Ints) -> None:
        """Move each row's leaf on, in place. `rows` counts them from 0."""
        starts, moves = np.zeros((2, self.new.start), np.intp)
        thresholds = np.full(self.new.start, THRESHOLDS, np.uint8)
        starts[self.leaves], thresholds[self.leaves] = self.columns * len(rows), self.thresholds
        moves[self.leaves] = np.arange(self.new.start, self.new.stop) - self.leaves
        for some in row_blocks(len(rows), 1, 2**14):  # So many rows stay in the processor's cache.
            own = position[some]
            places = starts.take(own, mode="clip")
            places += rows[some]
            goes_right = codes.take(places, mode="clip") > thresholds.take(own, mode="clip")
            own += moves.take(own, mode="clip") * goes_right


def leaves_reached(waves: Sequence[Wave], codes: Ints) -> Ints:
    rows = np.arange(codes.shape[1])
    position = np.zeros_like(rows)
    for wave in waves:
        wave.route(codes, position, rows)
    return position


@dataclass(frozen=True)
class TreeGrower:
    """Grows trees on the loss's gradients G and curvatures H, which are (k, m)."""

    depth: int
    leaves: int
    bins: int
    ridge: float
    row_share: float
    max_rows: int
    column_sampler: ColumnSampler
    monotone: "Ints | None"
    rng: np.random.Generator

    def grow(self, codes: Ints, G: Floats, H: Floats) -> tuple[list[Wave], Ints]:
        """The tree's splits, and the leaf of every row, sampled or not."""
        rows, columns = np.arange(codes.shape[1]), self.column_sampler.draw()
        count = min(self.row_share * len(rows), self.max_rows)
        sample, derivatives = sample_rows(G, H, count, self.rng, mix=self.monotone is None)
        # Neighbouring codes share a bin. Each tree shifts the bins anew, so all thresholds get their turn.
        per_bin = 256 // self.bins
        shifts = self.rng.integers(0, per_bin, len(columns), np.uint8)
        bins = (codes[columns].take(sample, axis=1) + shifts[:, None]) // per_bin
        cells = bins.T.astype(np.intp, order="C")
        cells += self.bins * np.arange(len(columns))

        # For each leaf: its histograms, its best split with the gain of that, and its depth.
        sums = np.empty((len(derivatives), self.leaves, len(columns), self.bins), np.float32)
        gains, (best, depths) = np.zeros(self.leaves, np.float32), np.zeros((2, self.leaves), np.intp)
        sums[:, :1] = self._running_sums(cells, derivatives, 1)
        best[:1], gains[:1] = self._best_splits(sums[:, :1], columns)
        position, waves, count, used = np.zeros_like(rows), [], 1, np.zeros(len(columns))
        while len(leaves := self._next_to_split(gains[:count])):
            column, last_bin = np.divmod(best[leaves], self.bins)
            thresholds = np.minimum((last_bin + 1) * per_bin - shifts[column], THRESHOLDS) - 1
            waves.append(wave := Wave(leaves, columns[column], thresholds, slice(count, count + len(leaves))))
            wave.route(codes, position, rows)
            used += np.bincount(column, gains[leaves], len(columns))
            count, gains[leaves] = wave.new.stop, 0
            depths[leaves] = depths[wave.new] = depths[leaves] + 1
            deeper = depths[leaves] < self.depth
            if count < self.leaves and deeper.any():
                pairs = leaves[deeper], wave.new.start + np.flatnonzero(deeper)
                children, own = self._sums_of_children(sums, pairs, cells, derivatives, position.take(sample))
                sums[:, children] = own
                best[children], gains[children] = self._best_splits(own, columns)
        self.column_sampler.record(columns, used)
        return waves, position

    def _next_to_split(self, gains: Floats) -> Ints:
        """Every leaf that gains, or where leaves are limited the better half, as nearly the best first."""
        leaves = np.flatnonzero(gains > 0)
        if self.leaves == 1 << self.depth:
            return leaves
        count = min(len(leaves) // 2 + 1, self.leaves - len(gains))
        return leaves[np.argsort(-gains[leaves], kind="stable")[:count]]

    def _running_sums(self, cells: Ints, derivatives: Floats, nodes: int) -> Floats:
        """(derivative, node, column, bin): the sum over the node's rows in that bin and the lower ones."""
        columns = cells.shape[1]
        histograms = np.zeros((len(derivatives), nodes * columns * self.bins), np.float32)
        for histogram, values in zip(histograms, derivatives, strict=True):
            np.add.at(histogram, cells.ravel(), values.repeat(columns))
        sums: Floats = histograms.reshape(-1, self.bins) @ _accumulator(self.bins)
        return sums.reshape(len(derivatives), nodes, columns, self.bins)

    def _sums_of_children(
        self, sums: Floats, pairs: tuple[Ints, Ints], cells: Ints, derivatives: Floats, position: Ints
    ) -> tuple[Ints, Floats]:
        """Only the smaller child's rows are added up. Its sibling has the rest of the parent's sums."""
        left, right = pairs
        counts = np.bincount(position, minlength=self.leaves)
        smaller = np.where(counts[right] < counts[left], right, left)
        offsets = np.full(self.leaves, -1)
        offsets[smaller] = np.arange(len(smaller)) * sums[0, 0].size
        offsets = offsets.take(position)
        rows = np.flatnonzero(offsets >= 0)
        cells = cells.take(rows, axis=0)
        cells += offsets.take(rows)[:, None]
        own = self._running_sums(cells, derivatives.take(rows, axis=1), len(smaller))
        children = np.concatenate([smaller, left + right - smaller])
        return children, np.concatenate([own, sums.take(left, axis=1) - own], axis=1)

    def _best_splits(self, left: Floats, columns: Ints) -> tuple[Ints, Floats]:
        """Each node's best place among (column, last bin on the left), and the gain of splitting there.

        G² / (H + λ) is twice what a Newton step on some rows takes off the cost.
        """
        right = left[..., -1:] - left
        # Rounding leaves an empty bin's G and H a little off 0, to either side.
        left_steps, right_steps = (
            side[:-1] / (np.abs(side[-1]) + max(self.ridge, 1e-3)) for side in (left, right)
        )
        merits = left_steps * left[:-1]
        merits += right_steps * right[:-1]
        if self.monotone is not None:
            against = (left_steps - right_steps) * self.monotone[columns, None].astype(np.float32) < 0
            merits = np.where(against, merits[..., -1:], merits)
        merit = (merits.sum(axis=0) if len(merits) > 1 else merits[0]).reshape(left.shape[1], -1)
        best = merit.argmax(axis=1)
        return best, merit[np.arange(len(best)), best] - _ROUNDING * merit[:, -1]


# A gain below this factor of the whole node's merit is float32's rounding.
_ROUNDING = 1.0001


@cache
def _accumulator(bins: int) -> Floats:
    """A product with this triangle of ones is several times quicker than `np.cumsum`."""
    return np.triu(np.ones((bins, bins), np.float32))
