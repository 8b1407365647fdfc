"""A column's rows in groups: one for each category or value, or bands of numbers, and one of the missing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.values import ColumnValues, as_dates, as_numbers, is_categorical
from thetalab.resampling import RunningSample

_MOST_CATEGORIES, _MOST_VALUES, _BANDS = 500, 12, 5
# A band's edge may move past this share of the rows, to reach a rounder number.
_SLACK = 0.02


class Group(NamedTuple):
    value: str | float | None
    """For programs: the category, the number or the band's label. It is None for missing values."""
    label: str
    clause: str
    """What follows the column's name in a sentence, such as `is under 25`."""
    ends: tuple[float | None, float | None] | None = None
    """A band of numbers starts at the first, and stops short of the second."""
    pooled: bool = False
    """Whether it only holds what is left of a column with very many categories."""


MISSING = Group(None, "(missing)", "is missing")


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    """None of them is empty."""
    codes: Ints
    """Each row's place in `groups`."""


def grouping_of(column: ColumnValues) -> Grouping:
    if is_categorical(column):
        own, names = column.cat.codes.to_numpy(), column.cat.categories
        groups, places = category_groups(names, np.bincount(own[own >= 0], minlength=len(names)))
        codes = places[own]
    else:
        values = as_numbers(column)
        known = values[~np.isnan(values)]
        groups, edges = number_groups(lambda: [known], dated=column.dtype.kind == "M")
        codes = np.searchsorted(edges, values, side="right")
    groups.append(MISSING)
    codes = np.where(column.isna(), len(groups) - 1, codes)
    used = np.bincount(codes, minlength=len(groups)) > 0
    return Grouping([groups[at] for at in np.flatnonzero(used)], (used.cumsum() - 1)[codes])


def category_groups(
    names: "pd.Index[Any]", counts: Ints, *, has_more: bool = False
) -> tuple[list[Group], Ints]:
    """With each name's place. The commonest come first, and the rarest of very many are one group."""
    order = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    places = np.full(len(names) + 1, len(order))
    places[order] = np.arange(len(order))
    rarer = "rarer values" if has_more else counted(int(np.count_nonzero(counts)) - len(order), "rarer value")
    groups = [Group(name, name, f"is {quoted([name])}") for name in map(str, names[order].tolist())]
    return [*groups, Group(f"({rarer})", f"({rarer})", f"is one of {rarer}", pooled=True)], places


def number_groups(pieces: Callable[[], Iterable[Floats]], *, dated: bool) -> tuple[list[Group], Floats]:
    """With the values at which the later groups begin. `pieces` gives the values that are not missing."""
    text, few, count = _moment_text if dated else _number_text, set[float](), 0
    for known in pieces():
        count += len(known)
        # The first rows mostly settle that there are many, which saves a pass over all.
        for some in (known[:100], known):
            if len(few) <= _MOST_VALUES:
                few.update(pd.unique(some)[: _MOST_VALUES + 1].tolist())
    if len(distinct := sorted(few)) <= _MOST_VALUES:
        groups = [
            Group(text(each) if dated else _plain(each), text(each), f"is {text(each)}") for each in distinct
        ]
        return groups, np.array(distinct[1:])
    sample = RunningSample(count, 20_000)
    edges = _edges(
        np.sort(np.concatenate([known[sample.among_next(len(known))] for known in pieces()])), dated
    )
    under, over = ("before", "or later") if dated else ("under", "or more")
    names = list(map(text, edges))
    labels = [f"{low} to {under} {high}" for low, high in pairwise(names)]
    labels = [f"{under} {names[0]}", *labels, f"{names[-1]} {over}"]
    ends = [None, *map(_plain, edges), None]
    groups = [
        Group(label, label, f"is {label}", None if dated else (ends[at], ends[at + 1]))
        for at, label in enumerate(labels)
    ]
    return groups, edges


def _edges(rising: Floats, dated: bool) -> Floats:
    """Round numbers that part the values about equally. Equal values stay together, however many they are."""
    if not len(starts := np.flatnonzero(np.diff(rising)) + 1):
        return rising[:1]
    wanted = len(rising) * np.arange(1, _BANDS) / _BANDS
    edges = set()
    for start in set(starts[np.abs(starts - wanted[:, None]).argmin(axis=1)].tolist()):
        exact = float(rising[start])
        rounded = [np.round(exact)] if dated else (float(f"{exact:.{digits}e}") for digits in range(15))
        for edge in (*rounded, exact):
            below = rising.searchsorted(edge)
            if 0 < below < len(rising) and abs(below - start) <= _SLACK * len(rising):
                edges.add(edge)
                break
    return np.array(sorted(edges))


def _plain(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)


def _number_text(value: float) -> str:
    """Every digit, so that a label is exact. A number that may be a year takes no comma."""
    return f"{_plain(value):,}" if abs(value) >= 1e4 else str(_plain(value))


def _moment_text(days: float) -> str:
    day, _, clock = str(as_dates(np.array(days)).astype("datetime64[s]")).partition("T")
    if 0 <= days < 1:  # A time of day is kept as one on the first day of 1970.
        return clock.removesuffix(":00")
    return f"{day} {clock.removesuffix(':00')}".removesuffix(" 00:00")
