"""Telling codes that look like numbers from amounts."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.columns.raw_column import RawColumn
from thetalab.data.files.cells import Distinct, matches, typed_numbers
from thetalab.data.names import words
from thetalab.resampling import sample

_LARGEST_EXACT = 2.0**53
_SAMPLE = 5_000
_FEWEST_ROWS = 3


def reason_for_codes(column: RawColumn, numbers: Floats) -> str | None:
    """Why a column that reads as these numbers holds codes, or None if it holds amounts."""
    present = numbers[~np.isnan(numbers)]
    if (
        words(column.name)[-1:] in (["id"], ["code"])
        and not (present % 1).any()
        and 2 < len(np.unique(present)) < len(present) / 2
    ):
        return "its name says so and its values recur"
    if np.abs(present).max(initial=0) >= _LARGEST_EXACT and _are_long_codes(column, numbers):
        return "its whole numbers are too long to calculate with"
    some = present[sample(len(present), _SAMPLE)]
    if len(np.unique(some)) > len(some) / 2 or typed_numbers(column.content).any():
        return None
    return _reason_for_pointed_codes(_spellings(column, numbers))


def _spellings(column: RawColumn, numbers: Floats) -> Distinct:
    distinct = Distinct.of(column.content)
    return distinct.without(distinct.among(np.isnan(numbers)))


def _are_long_codes(column: RawColumn, numbers: Floats) -> bool:
    """Whether long whole numbers recur, or would run together as floats."""
    distinct = _spellings(column, numbers)
    if not matches(distinct.texts, r"-?\d+").all():
        return False
    count, told_apart = len(distinct.texts), len(np.unique(numbers[distinct.codes >= 0]))
    return bool(count < distinct.counts.sum() / 2 or told_apart < 0.99 * count)


def _reason_for_pointed_codes(distinct: Distinct) -> str | None:
    """Diagnoses and versions have zeros that mean something: 038.11, or 3.10 beside 3.1."""
    pointed = matches(distinct.texts, r"\d+\.\d+")
    if not pointed.any() or not (pointed | matches(distinct.texts, r"\d+")).all():
        return None
    rows = pd.Series(distinct.counts, distinct.texts.to_pylist())[pointed]
    decimals = rows.index.str.replace(r".*\.", "", regex=True).str.len()
    if decimals.nunique() == 1:
        return None  # Amounts are padded to one width.
    if len(padded := rows.index[rows.index.str.match(r"0\d\d")]):
        return f"it holds {padded[0]!r}"
    short = rows[(decimals < decimals.max()) & (rows >= _FEWEST_ROWS)]
    longer = rows.reindex(short.index + "0", fill_value=0).to_numpy()
    twins = short.index[longer >= np.maximum(_FEWEST_ROWS, short / 10)]
    # Where a closing zero is only a habit of some writers, nearly every short number has its twin.
    if len(twins) and (np.mean(longer == 0) >= 0.25 or len(rows) == 2):
        return f"it holds both {twins[0]!r} and {twins[0] + '0'!r}"
    return None
