"""Telling copies of a row from rows that are equal by nature, as in a table of a few categories.

A row is judged by the rows above it, so that its verdict lasts when rows are appended.
"""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.data.columns.values import ColumnValues
from thetalab.data.identity.row_hashes import Hashes, cell_bits, combined, earlier_equals

# A row is a copy if fewer equal rows than this are expected above it.
_UNLIKELY = 0.1
# Rows that come this often recur by nature: all of them in uneven numbers, or one that fills much of a table.
_MOST_COPIES = 25


def copy_groups(features: pd.DataFrame, Y: Floats, are_amounts: bool) -> Ints | None:
    """For each row, the position of the row that it copies, or its own. None if there are no copies.

    `are_amounts` says that Y holds amounts, which tell rows apart as features do, and not classes.
    """
    if features.columns.empty:
        return None
    columns, targets = [values for _, values in features.items()], list(map(pd.Series, Y.T))
    by_features, by_target = combined(map(_bits, columns)), combined(map(_bits, targets))
    first, positions = _first_equal(pd.factorize(combined([by_features, by_target]))[0]), np.arange(len(Y))
    counts = np.bincount(first, minlength=len(Y))[originals := first == positions]
    if originals.all() or len(counts) < 8 or (counts.mean() > _MOST_COPIES and np.ptp(counts)):
        return None

    by_amount = _expected_equals(targets if are_amounts else [], originals, originals.cumsum())
    unlikely = _expected_equals(columns, originals, by_amount) < _UNLIKELY
    # Columns may follow from each other, so that rows only seem rare. Then equal features often have
    # different targets, which copies never do. An amount that no other row has is evidence even so.
    twin = _first_equal(pd.factorize(by_features)[0])
    would_differ = np.where(twin < positions, 1 - earlier_equals(by_target) / np.maximum(positions, 1), 0)
    agree = np.cumsum(by_target != by_target[twin]) <= 0.2 * would_differ.cumsum() + 2
    is_usual = earlier_equals(first) > np.maximum(_MOST_COPIES, positions / _MOST_COPIES)
    copies = ~originals & unlikely & (agree | (by_amount < _UNLIKELY)) & ~is_usual
    return np.where(copies, first, positions) if copies.any() else None


def _expected_equals(columns: list[ColumnValues], originals: Mask, among: Floats | Ints) -> Floats:
    """How many of `among` originals above would equal each row, if the columns were independent."""
    expected = among.astype(float)
    for values in columns:
        if expected[~originals].max() < _UNLIKELY:
            break
        sharing = pd.Series(originals).groupby(_bits(values), sort=False).cumsum().to_numpy()
        expected *= np.where(sharing == 1, _chance_to_recur(values), sharing) / originals.cumsum()
    return expected


def _bits(values: ColumnValues) -> Hashes:
    """Within one table a category's code serves, and long texts need not be hashed."""
    return cell_bits(values.cat.codes.astype(float) if values.dtype == "category" else values)


def _chance_to_recur(values: ColumnValues) -> Floats:
    """For values seen once. Sentences, measurements and moments seldom come again, unlike labels."""
    if values.dtype == "category":
        return np.where(values.str.len() >= 25, 1e-4, 1)
    are_fine = (values % 1 > 0) | (values.abs() > 10) if values.dtype == float else values.notna()
    return np.where(are_fine, 0.01, 1)


def _first_equal(identities: Ints) -> Ints:
    return np.unique(identities, return_index=True)[1][identities]
