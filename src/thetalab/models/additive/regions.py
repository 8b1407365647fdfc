"""The regions that boosting raises or lowers: one side of a threshold, one flag, or a corner of a pair.

All tables lie end to end in one array of cells, so that a few calls serve them all. A region is a rectangle
in its table, and its sum comes from the running sums at its four corners. For that, each side of a table
starts with an empty entry. A number's trend is the mean of its upper sides, and holds each row in part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives import Matrix

# How much these count before any rows are seen, where all the thresholds of a number count for 1.
_PAIR_PRIOR, _TREND_PRIOR = 0.5, 0.3


class Side(NamedTuple):
    """The rows' entries along one side of a table."""

    entries: Ints
    stretches: int
    size: int
    sign: int
    """1 if scores may only rise along the stretches, −1 if they may only fall, and 0 if they are free."""


class _Rectangles(NamedTuple):
    corners: Ints
    """(regions, 4): the running sums there are added, subtracted, subtracted and added."""
    signs: Ints
    """The sign that each one's value must have, or 0."""
    priors: Floats


class Regions:
    """Those of some curves and pairs. The first holds every row, and its value is the intercept."""

    def __init__(self, rows: int, curves: Sequence[Side], pairs: Sequence[tuple[Side, Side]]) -> None:
        everyone = Side(np.zeros(rows, int), 0, 1, 0)
        self._shapes: list[tuple[int, ...]] = [(side.size + 1,) for side in (everyone, *curves)] + [
            (first.size + 1, second.size + 1) for first, second in pairs
        ]
        self._starts = np.cumsum([0, *map(np.prod, self._shapes)])
        self._pairs_start, pair_starts = self._starts[1 + len(curves)], self._starts[1 + len(curves) :]
        cells, turned = np.empty((len(self._shapes), rows), np.int32), [np.arange(0)]
        found: list[_Rectangles] = []
        for side, start in zip((everyone, *curves), self._starts, strict=False):
            cells[len(found)] = start + 1 + side.entries
            found.append(_of_curve(side, start))
        for (first, second), start in zip(pairs, pair_starts, strict=False):
            shape = self._shapes[len(found)]
            cells[len(found)] = start + (first.entries + 1) * shape[1] + second.entries + 1
            found.append(_of_pair(first, second, start))
            turned.append(start - self._pairs_start + np.arange(np.prod(shape)).reshape(shape).T.ravel())
        corners, signs, priors = map(np.concatenate, zip(*found, strict=True))
        trending = [
            (side, first)
            for side, first in zip(curves, np.cumsum([len(each.signs) for each in found]), strict=False)
            if side.stretches > 2
        ]
        signs = np.append(signs, [side.sign for side, _ in trending])
        priors = np.append(priors, [_TREND_PRIOR] * len(trending))
        self.signs, self.priors = signs[:, None], priors[:, None].astype(np.float32)
        self._turned = np.concatenate(turned)
        self._membership = _sparse(cells.T, np.ones(len(cells), np.float32), self._starts[-1])
        rectangles = _sparse(corners, np.array([1.0, -1, -1, 1]), self._starts[-1])
        self._by_power = [_with_trends(rectangles, trending, power) for power in (1, 2)]
        self._transposed = self._membership.T, self._by_power[0].T

    def sums(self, by_row: Floats, powers: int = 1) -> list[Floats]:
        """(regions, k): the sums over the rows, times how far each is in the region, and then its square."""
        cells = (self._transposed[0] @ by_row).astype(np.float64)
        curves, pairs = cells[: self._pairs_start], cells[self._pairs_start :]
        np.cumsum(curves, axis=0, out=curves)
        np.cumsum(pairs.cumsum(axis=0).take(self._turned, axis=0), axis=0, out=pairs)
        return [(matrix @ cells).astype(np.float32) for matrix in self._by_power[:powers]]

    def scores(self, values: Floats) -> Floats:
        """(m, k): for each row, the sum of the values of the regions that hold it."""
        Z: Floats = self._membership @ self._cells(values).astype(np.float32)
        return Z

    def tables(self, values: Floats) -> list[Floats]:
        """The intercept as a table of one entry, then each curve's table, then each pair's."""
        parts = zip(np.split(self._cells(values), self._starts[1:-1]), self._shapes, strict=True)
        return [cells.reshape(*shape, -1)[(slice(1, None),) * len(shape)] for cells, shape in parts]

    def _cells(self, values: Floats) -> Floats:
        """The steps of `sums`, transposed."""
        cells: Floats = self._transposed[1] @ values
        curves, pairs = cells[: self._pairs_start][::-1], cells[self._pairs_start :]
        np.cumsum(curves, axis=0, out=curves)
        pairs[self._turned] = pairs[::-1].cumsum(axis=0)[::-1]
        np.cumsum(pairs[::-1], axis=0, out=pairs[::-1])
        return cells


def _spans(side: Side, *, both_ends: bool) -> tuple[Ints, Floats]:
    """As three rows: each span's first entry, the one after its last, and its sign. Then their priors.

    A number's thresholds share one prior, or a column would count for more just for having many values.
    """
    cuts, flags = np.arange(1, side.stretches), np.arange(side.stretches, side.size)
    upper, lower = (
        np.broadcast_arrays(cuts, side.stretches, side.sign),
        np.broadcast_arrays(0, cuts, -side.sign),
    )
    spans = np.hstack([upper, np.broadcast_arrays(flags, flags + 1, 0), lower][: 2 + both_ends])
    return spans, np.where(spans[0] < side.stretches, 1 / max(len(cuts), 1), max(len(flags), 1) ** -0.5)


def _of_curve(side: Side, start: int) -> _Rectangles:
    # Without flags, lowering one side of a threshold is raising the other.
    (first, last, signs), priors = _spans(side, both_ends=side.size > side.stretches)
    return _Rectangles(np.column_stack([start + last, start + first, 0 * first, 0 * first]), signs, priors)


def _of_pair(first: Side, second: Side, start: int) -> _Rectangles:
    (rows, row_priors), (columns, column_priors) = (_spans(side, both_ends=True) for side in (first, second))
    (top, bottom, down), (left, right, across) = rows[:, :, None], columns
    ends = (bottom, right), (bottom, left), (top, right), (top, left)
    corners = np.stack([start + column * (first.size + 1) + row for row, column in ends], axis=2)
    allowed, priors = down * across >= 0, _PAIR_PRIOR * np.outer(row_priors, column_priors)
    return _Rectangles(corners[allowed], np.sign(down + across)[allowed], priors[allowed])


def _with_trends(rectangles: Matrix, trending: Sequence[tuple[Side, int]], power: int) -> Matrix:
    """With a row for each side, whose upper spans start at that rectangle. It rises from 0 to 1."""
    from scipy.sparse import csr_array, vstack

    steps = [np.diff(np.linspace(0, 1, side.stretches) ** power) for side, _ in trending]
    places = [first + np.arange(side.stretches - 1) for side, first in trending]
    parts = (
        np.concatenate([[], *steps]),
        np.concatenate([np.arange(0), *places]),
        np.cumsum([0, *map(len, steps)]),
    )
    trends = csr_array(parts, shape=(len(trending), rectangles.shape[0])) @ rectangles
    return vstack([rectangles, trends], format="csr")


def _sparse(places: Ints, values: Floats, width: int) -> Matrix:
    """A matrix in which every row holds these values, at its own places."""
    from scipy.sparse import csr_array

    rows, count = places.shape
    starts = (np.arange(rows + 1) * count).astype(np.int32)
    return csr_array((np.tile(values, rows), places.astype(np.int32).ravel(), starts), shape=(rows, width))
