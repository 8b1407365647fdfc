"""Telling copies of a row from rows that are equal by nature, as in a table of a few categories.

A row is judged by the rows above it alone, so that appending rows changes no verdict.
"""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of

_ROWS_FOR_KINDS = 5_000
_UNLIKELY = 0.1
_NEGLIGIBLE = 1e-4
_FINE_VALUE_RECURS = 0.01
_LONG_TEXT = 25
_FEWEST_ORIGINALS = 8
_MOST_COPIES, _LARGEST_SHARE = 30, 0.05


def telling_columns(frame: pd.DataFrame, formats: dict[str, ColumnFormat]) -> list[str]:
    """The columns that say what a row is, which identifiers do not."""
    head = frame[:_ROWS_FOR_KINDS]
    return [name for name in frame.columns if kind_of(name, head[name], formats[name]) != "identifier"]


def copy_groups(features: pd.DataFrame, Y: Floats, are_amounts: bool) -> Ints | None:
    """For each row, the position of the row that it copies, or its own. None if there are no copies.

    `are_amounts` says that Y holds amounts, which tell rows apart as features do, and not classes.
    """
    if features.columns.empty:
        return None
    targets = pd.DataFrame(Y if are_amounts else np.packbits(Y > 0, axis=1))
    by_features, by_target = _identities(features), _identities(targets)
    first = _first_equal(pd.factorize(by_features * len(Y) + by_target)[0])
    positions = np.arange(len(Y))
    originals, repeats = np.flatnonzero(first == positions), np.flatnonzero(first < positions)
    if not len(repeats):
        return None
    amounts = [values for _, values in targets.items()] if are_amounts else []
    columns = [*(values for _, values in features.items()), *amounts]
    unlikely = expected_twins(columns, originals, repeats, until=repeats) < _UNLIKELY
    # An amount that no other row has is evidence enough, however often equal features disagree.
    by_amount = expected_twins(amounts, originals, repeats, until=repeats) < _UNLIKELY
    disagree = _equal_features_disagree(by_features, by_target)[repeats]
    occurrence = earlier_equals(first)[repeats]
    is_usual = (occurrence > _MOST_COPIES) & (occurrence > _LARGEST_SHARE * repeats)
    copies = repeats[unlikely & (by_amount | ~disagree) & ~is_usual]
    if not len(copies) or len(Y) - len(copies) < _FEWEST_ORIGINALS:
        return None
    positions[copies] = first[copies]
    return positions


def expected_twins(columns: "list[pd.Series[Any]]", originals: Ints, rows: Ints, until: Ints) -> Floats:
    """How many of the `originals` above `until` would equal each of `rows`, were the columns independent."""
    seen = np.searchsorted(originals, until)
    expected: Floats = seen.astype(float)
    for values in columns:
        if expected.max() < _NEGLIGIBLE:
            break
        # Sorted by value and then by position, the rows with one value above a position form a range.
        starts = pd.factorize(values, use_na_sentinel=False)[0] * (len(values) + 1)
        line = np.sort(starts[originals] + originals)
        sharing = np.searchsorted(line, starts[rows] + until) - np.searchsorted(line, starts[rows])
        expected *= np.where(sharing == 1, _chance_to_recur(values.iloc[rows]), sharing) / seen
    return expected


def earlier_equals(values: Ints) -> Ints:
    """For each value, how often it came before."""
    return pd.Series(values).groupby(values, sort=False).cumcount().to_numpy()


def _chance_to_recur(values: "pd.Series[Any]") -> Floats:
    """For values seen once. Sentences, measurements and moments seldom come again, unlike labels."""
    if values.dtype == "category":
        return np.where(values.str.len() >= _LONG_TEXT, _NEGLIGIBLE, 1)
    are_fine = (values % 1 > 0) | (values.abs() > 10) if values.dtype == float else values.notna()
    return np.where(are_fine, _FINE_VALUE_RECURS, 1)


def _equal_features_disagree(by_features: Ints, by_target: Ints) -> Mask:
    """Whether, up to each row, equal features came with other targets too often for copies."""
    first, positions = _first_equal(by_features), np.arange(len(by_target))
    others_differ = 1 - earlier_equals(by_target) / np.maximum(positions, 1)
    by_chance = np.cumsum(np.where(first < positions, others_differ, 0))
    return np.asarray(np.cumsum(by_target != by_target[first]) > 0.2 * by_chance + 2)


def _identities(frame: pd.DataFrame) -> Ints:
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]


def _first_equal(identities: Ints) -> Ints:
    return np.unique(identities, return_index=True)[1][identities]


def repeated_rows(train: pd.DataFrame, other: pd.DataFrame) -> Mask:
    """Which rows of `other` equal a training row in every column. A gap equals a gap."""
    if train.empty:
        return np.zeros(len(other), dtype=bool)
    seen, asked = (pd.util.hash_pandas_object(rows[train.columns], index=False) for rows in (train, other))
    return asked.isin(seen).to_numpy()
