"""Typed columns as plain numbers, for the parts that treat every kind of column alike."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints

ColumnValues: TypeAlias = "pd.Series[Any]"

_EPOCH, _DAY = np.datetime64(0, "us"), np.timedelta64(1, "D")


def is_categorical(column: ColumnValues) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_numbers(column: ColumnValues) -> Floats:
    """A column of numbers as it is, and one of dates as days since 1970."""
    values = column.to_numpy()
    return np.asarray((values - _EPOCH) / _DAY if values.dtype.kind == "M" else values, float)


def as_dates(days: Floats) -> np.ndarray[Any, Any]:
    return np.asarray(_EPOCH + np.round(days * 86_400).astype("timedelta64[s]"))


def date_text(days: float) -> str:
    return str(as_dates(np.array(days)).astype("datetime64[D]"))


def cell_text(kind: str, value: float) -> str:
    """For what `as_numbers` gives of a date, a time of day or any other kind of column."""
    if kind == "time":
        return str(as_dates(np.array(value)).astype("datetime64[m]"))[-5:]
    return date_text(value) if kind == "date" else value_text(value)


def value_text(value: float) -> str:
    """A cell as people write it: about four digits, and no zeros at the end."""
    if 2200 <= abs(value) < 1e15:  # A smaller one may be a year, which takes no comma.
        return f"{value:,.0f}"
    return f"{value:.4g}"


def commonest(column: ColumnValues, most: int, least_rows: int = 1) -> list[str]:
    """The categories with the most rows, in that order."""
    codes = column.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")[:most]
    return [str(name) for name in column.cat.categories[order[counts[order] >= least_rows]]]


def positions_among(column: ColumnValues, names: list[str]) -> Ints:
    """Each cell's place in `names`: one past the end for any other category, and -1 if missing."""
    places = {name: at for at, name in enumerate(names)}
    values = pd.Categorical(column.array, copy=False)
    by_code = [places.get(name, len(names)) for name in values.categories.tolist()]
    return np.array([*by_code, -1]).take(values.codes)


def design_effect(values: Floats, groups: Ints | None) -> float:
    """How many rows it takes to tell as much of the mean as one independent row would."""
    if groups is None or not len(values) or not np.ptp(values):
        return 1.0
    centred = values - values.mean()
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], centred)
    return max(1.0, float(sums @ sums / (centred @ centred)) * len(sums) / max(1, len(sums) - 1))
