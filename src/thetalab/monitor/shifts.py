"""Two-sample tests of whether a column has moved. They allow for chance in the training rows too.

Each gives the chance of so large a difference between samples of one population, and its size: the share
of rows that would have to change to undo it.
"""

import math
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats

# A bin must expect this many rows of the smaller sample, for the χ² approximation to hold far in its tail.
_LEAST_EXPECTED = 8
_MOST_MERGED_BINS = 25


class Shift(NamedTuple):
    chance: float
    size: float


def share_shift(before: float, rows_before: float, after: float, rows_after: float) -> Shift:
    """Of the share of rows that have some property."""
    old, new = np.clip([[before, 1 - before], [after, 1 - after]], 0, 1)
    return shape_shift(rows_before * old, rows_after * new, merge=False)


def shape_shift(before: Floats, after: Floats, *, merge: bool = True) -> Shift:
    """Of the counts in bins, by the G-test with Williams' correction. The size is their total variation."""
    from scipy.special import chdtrc, xlogy

    table = _merged(np.array([before, after])) if merge else np.array([before, after])
    table = table[:, table.sum(axis=0) > 0]
    samples, bins, total = table.sum(axis=1), table.sum(axis=0), table.sum()
    if len(bins) < 2 or not samples.all():
        return Shift(1, 0)
    statistic = 2 * xlogy(table, table * total / np.outer(samples, bins)).sum()
    correction = 1 + ((total / samples).sum() - 1) * ((total / bins).sum() - 1) / (
        6 * total * (len(bins) - 1)
    )
    size = np.abs(table[0] / samples[0] - table[1] / samples[1]).sum() / 2
    return Shift(float(chdtrc(len(bins) - 1, max(statistic, 0) / correction)), float(size))


def rank_shift(before: Floats, after: Floats) -> Shift:
    """Of the counts in ordered bins, by the Mann–Whitney test. The size is Kolmogorov's distance."""
    pooled, m, n = before + after, before.sum(), after.sum()
    # With nearly all rows in one bin, ranks are far from normal. The test of shares does that work.
    if not m or not n or (1 - pooled.max() / (m + n)) * min(m, n) < _LEAST_EXPECTED:
        return Shift(1, 0)
    ranks = (pooled.cumsum() - pooled / 2) / (m + n) - 0.5
    error = math.sqrt(pooled @ ranks**2 / (m + n) * (1 / m + 1 / n))
    size = np.abs(before.cumsum() / m - after.cumsum() / n).max()
    return Shift(normal_tails(ranks @ (after / n - before / m) / error), float(size))


def normal_tails(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def _merged(table: Floats) -> Floats:
    """With neighbouring bins joined until each is full enough."""
    pooled, smaller = table.sum(axis=0), max(table.sum(axis=1).min(), 1)
    least = pooled.sum() * max(_LEAST_EXPECTED / smaller, 1 / _MOST_MERGED_BINS)
    starts, held = [0], 0.0
    for at, count in enumerate(pooled):
        held += count
        if held >= least and pooled[at + 1 :].sum() >= least:
            starts.append(at + 1)
            held = 0
    return np.add.reduceat(table, starts, axis=1)
