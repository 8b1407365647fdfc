"""A column's features as the axis of a table: stretches of a number, then an entry for each flag."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.models.trees.binning import are_apart, thresholds_below


class Axis(NamedTuple):
    """A row's entry is that of its flag, if one is set, and otherwise its feature's stretch."""

    feature: int
    thresholds: Floats
    """A stretch ends at each, and holds it. A category has none, and its one stretch is for unseen values."""
    flags: Ints
    flag_levels: Floats
    """A flag is set above its level."""

    @property
    def stretches(self) -> int:
        return len(self.thresholds) + 1

    @property
    def size(self) -> int:
        return self.stretches + len(self.flags)

    def entries(self, X: Floats) -> Ints:
        entries = self.thresholds.searchsorted(X[:, self.feature])
        if len(self.flags):
            # NumPy finds what is set far more quickly in a flat array.
            is_set = (X.T[self.flags] > self.flag_levels[:, None]).ravel()
            flags, rows = np.divmod(is_set.nonzero()[0], len(X))
            entries[rows] = self.stretches + flags
        return entries


def find_axes(
    X: Floats, weights: Floats, sources: Sequence[tuple[str, ...]] | None, signs: Ints, bins: int
) -> Iterator[Axis]:
    """One for each category and each number. Features that share their source columns share their flags."""
    by_column: dict[object, list[int]] = defaultdict(list)
    low, high = X.min(axis=0), X.max(axis=0)
    for feature in np.flatnonzero(low < high).tolist():
        by_column[feature if sources is None else sources[feature]].append(feature)
    for features in map(np.array, by_column.values()):
        own = np.asfortranarray(X[:, features])
        is_set = own == high[features]
        is_flag = (is_set | (own == low[features])).all(axis=0) & (signs[features] == 0)
        if is_flag.all() and (is_set.sum(axis=1) == 1).all():
            numbers, flags = features[:0], features
        else:
            numbers, flags = _numbers_and_flags(own, is_flag, features)
        # An unseen category has a share of every flag, and so sets none.
        levels = high[flags] - 1e-6 * (high[flags] - low[flags])
        unflagged = ~(X[:, flags] > levels).any(axis=1)
        for feature in numbers:
            thresholds = _thresholds(X[unflagged, feature], weights[unflagged], bins)
            yield Axis(int(feature), thresholds, flags, levels)
        if not len(numbers):
            yield Axis(int(features[0]), np.empty(0), flags, levels)


def _numbers_and_flags(own: Floats, is_flag: Mask, features: Ints) -> tuple[Ints, Ints]:
    """The first feature is a number. Any that only rises or falls with a number adds nothing to its table."""
    numbers, flags = [], []
    ordered: list[tuple[Ints, Mask]] = []
    for at, values in enumerate(own.T):
        if any(_follows(values[order], ties) for order, ties in ordered):
            continue
        if at and is_flag[at]:
            flags.append(at)
            continue
        numbers.append(at)
        if at + 1 < len(features):
            order = np.argsort(values)
            ordered.append((order, np.diff(values[order]) == 0))
    return features[numbers], features[flags]


def _follows(values: Floats, ties: Mask) -> bool:
    steps = np.diff(values)
    return not steps[ties].any() and bool((steps >= 0).all() or (steps <= 0).all())


def _thresholds(column: Floats, weights: Floats, bins: int) -> Floats:
    values, places = np.unique(column, return_inverse=True)
    if len(values) < 2:
        return np.empty(0)
    above = even_cuts(totals(places, weights), bins)
    if len(values) > bins:  # A wide empty stretch gets a threshold too, so that outliers stand apart.
        wide = np.flatnonzero(np.diff(values) > np.ptp(values) * 4 / bins) + 1
        above = np.union1d(above, wide)
    return thresholds_below(values, above[are_apart(values)[above - 1]])


def totals(entries: Ints, weights: Floats, size: int = 0) -> Floats:
    """The weight in each entry."""
    return np.bincount(entries, weights, size).astype(float)


def even_cuts(weights: Floats, most: int) -> Ints:
    """Where to cut a line of weights into at most so many parts, of about equal weight."""
    if len(weights) <= most:
        return np.arange(1, len(weights))
    # A value that fills most of a column (often 0) would otherwise use up most of the parts.
    cap = weights.sum() / most
    for _ in range(3):
        cap = np.minimum(weights, cap).sum() / most
    capped = np.minimum(weights, cap)
    parts = ((np.cumsum(capped) - capped / 2) * (most / capped.sum())).astype(int)
    return np.flatnonzero(np.diff(parts)) + 1
