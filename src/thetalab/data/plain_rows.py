"""The short way to read a few rows that need no parsing, for programs that predict row by row."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from thetalab.data.columns.formats import ColumnFormat

_FEW_ROWS = 32
_NUMBER_TYPES = {float, int, bool, np.float64, np.int64, type(None)}
_ISO_MOMENT = re.compile(r"(19|20)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")


def read_plain_rows(
    rows: pd.DataFrame, formats: dict[str, ColumnFormat], sentinels: list[float]
) -> pd.DataFrame | None:
    """What the long way makes of these rows, or None if a name or a cell is not just as in training."""
    positions = {name: at for at, name in enumerate(rows.columns.tolist())}
    names_match = len(positions) == rows.shape[1] and formats.keys() <= positions.keys()
    # A float32 of 0.1 would arrive here as 0.10000000149.
    is_narrow = any(each.kind == "f" and getattr(each, "itemsize", 0) < 8 for each in {*rows.dtypes.values})
    if is_narrow or not (names_match and 0 < len(rows) <= _FEW_ROWS):
        return None
    cells = rows.to_numpy(dtype=object).T.tolist()
    numeric = tuple(name for name, known in formats.items() if known.storage == "number")
    try:
        numbers = _numbers([cells[positions[name]] for name in numeric], sentinels)
        others = {name: _spelled(cells[positions[name]], formats[name]) for name in formats.keys() - numeric}
    except (ValueError, OverflowError):
        return None
    index = pd.RangeIndex(1, len(rows) + 1)
    if numeric and not others:
        return pd.DataFrame(numbers.T, index, name_index(numeric), copy=False)
    columns = dict(zip(numeric, numbers, strict=True)) | others
    return pd.DataFrame({name: columns[name] for name in formats}, index, copy=False)


def _numbers(columns: list[list[Any]], sentinels: list[float]) -> np.ndarray[Any, Any]:
    if not {type(cell) for column in columns for cell in column} <= _NUMBER_TYPES:
        raise ValueError("not a number")
    numbers = np.array(columns, dtype=float)
    for mark in (np.inf, -np.inf, *sentinels):
        numbers[numbers == mark] = np.nan
    return numbers


def _spelled(cells: list[Any], known: ColumnFormat) -> Any:
    """Dates in ISO form without a zone, or categories as training spelled them."""
    texts = [None if pd.isna(cell) else str(cell) for cell in cells]
    present = tuple(sorted({text for text in texts if text is not None}))
    if known.storage == "date" and all(map(_ISO_MOMENT.fullmatch, present)):
        return np.array(texts, dtype="datetime64[us]")
    are_known = known.storage == "text" and known.categories.issuperset(present)
    if not are_known or (known.missing_category and None in texts):
        raise ValueError("needs parsing")
    codes = np.array([-1 if text is None else present.index(text) for text in texts], dtype=np.int8)
    return pd.Categorical.from_codes(codes, dtype=_category_type(present), validate=False)


@lru_cache(maxsize=1_024)
def _category_type(categories: tuple[str, ...]) -> Any:
    return pd.CategoricalDtype(pd.Index(categories, dtype=str))


@lru_cache(maxsize=16)
def name_index(names: tuple[Any, ...]) -> "pd.Index[Any]":
    """For one row, making an index of the names anew would take longer than the model does."""
    index: pd.Index[Any] = pd.Index(names, tupleize_cols=False)
    return index
