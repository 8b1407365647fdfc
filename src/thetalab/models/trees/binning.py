"""Columns as small whole numbers, so that a split is found from histograms and not by sorting."""

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask

# A row's code in a column is how many thresholds lie below it. With a shift of up to 15 it fits a byte.
THRESHOLDS = 240
# A value that lies midway between two of training's, as 13 does between 12 and 14, is common. This share of
# their distance keeps it off the threshold, where rounding would choose its side.
_OFF_MIDDLE = 1e-7
# Values as near as 0.3 and 0.1 + 0.2 differ only by rounding.
_ROUNDING = 1e-12


def are_apart(values: Floats) -> Mask:
    """For each two neighbours among these rising values, whether a threshold may lie between them."""
    return np.asarray(np.diff(values) > _ROUNDING * np.ptp(values))


def thresholds_below(values: Floats, places: Ints) -> Floats:
    """About midway from each of these places among the rising values to the one before."""
    return np.asarray(values[places - 1] + (0.5 + _OFF_MIDDLE) * (values[places] - values[places - 1]))


def find_thresholds(X: Floats, count: int = THRESHOLDS) -> Floats:
    """(n, count), each between two neighbouring values. The last one splits nothing off.

    Three quarters are spread evenly over a column's distinct values, and a quarter over its range. A wide
    empty stretch thus gets several, and every tree can split off the few rows beyond it.
    """
    thresholds = np.full((X.shape[1], count), np.inf)
    places = (np.arange(count - 1) + 0.5) / (count - 1)
    for found, column in zip(thresholds, X.T, strict=True):
        values = np.unique(column).astype(np.float64)
        if len(values) > 1:
            starts = np.flatnonzero(np.append(True, are_apart(values)))
            apart = values[starts]
            progress = 0.75 * np.linspace(0, 1, len(apart)) + 0.25 * (apart - apart[0]) / np.ptp(apart)
            found[:-1] = thresholds_below(values, starts[np.searchsorted(progress, places)])
    return thresholds


def encode(X: Floats, thresholds: Floats) -> Ints:
    """(n, m) codes. A code exceeds t exactly where the value exceeds threshold t."""
    codes = np.empty(X.shape[::-1], np.min_scalar_type(thresholds.shape[1]))
    for column, values in enumerate(X.T):
        codes[column] = np.searchsorted(thresholds[column], values)
    return codes


def as_questions(thresholds: Floats) -> tuple[Ints, Floats]:
    """The column and the value of each place in the flattened thresholds."""
    return np.arange(len(thresholds)).repeat(thresholds.shape[1]), thresholds.ravel()
