"""Columns as small whole numbers, so that a split is found from histograms and not by sorting."""

import numpy as np

from thetalab.base.arrays import Floats, Ints

# A row's code in a column is how many thresholds lie below it. With a shift of up to 15 it fits a byte.
THRESHOLDS = 240


def find_thresholds(X: Floats, count: int = THRESHOLDS) -> Floats:
    """(n, count), each midway between two neighbouring values. The last one splits nothing off.

    Three quarters are spread evenly over a column's distinct values, and a quarter over its range. A wide
    empty stretch thus gets several, and every tree can split off the few rows beyond it.
    """
    thresholds = np.full((X.shape[1], count), np.inf)
    places = (np.arange(count - 1) + 0.5) / (count - 1)
    for found, column in zip(thresholds, X.T, strict=True):
        values = np.unique(column).astype(np.float64)
        if len(values) > 1:
            progress = 0.75 * np.linspace(0, 1, len(values)) + 0.25 * (values - values[0]) / np.ptp(values)
            above = np.searchsorted(progress, places)
            found[:-1] = (values[above - 1] + values[above]) / 2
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
