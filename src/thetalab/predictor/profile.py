"""A small summary of the training columns and of the answers, which new rows are held against."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.codec import stored
from thetalab.data.columns.values import (
    ColumnValues,
    as_numbers,
    commonest,
    design_effect,
    is_categorical,
    positions_among,
)
from thetalab.features.wild_cells import Fences

ProfileKind = Literal["number", "date", "time", "counter", "category", "text"]
"""A counter is a number that tells the time, such as the week by which the table was split."""

REFERENCE_ROWS = 10
_BINS, _MOST_NAMES = 20, 100
# A category or a word of fewer rows than this says nothing of drift, and might point to a person.
_LEAST_ROWS = 3
_MOST_ROWS, _MOST_TEXTS = 50_000, 5000


@stored
@dataclass(frozen=True)
class ColumnProfile:
    kind: ProfileKind
    bins: list[Any]
    """Numbers and dates: the upper ends of the bins. Otherwise the commonest categories or words."""
    counts: list[int]
    """The rows in each bin, and last those in none. A text is counted under each of its words."""
    filled: int
    gaps: int
    """The counted rows with a value, and without one."""
    design_effect: float = 1.0
    """Above 1 where the rows of a group resemble each other."""
    range: list[float] | None = None
    """The least and the greatest value, wild cells aside."""
    mean: float = 0.0
    deviation: float = 0.0
    reference: list[Any] | None = None
    """This column of the made-up rows that reasons are measured against. A text's is empty."""

    @classmethod
    def of(cls, column: ColumnValues, kind: ProfileKind, Y: Floats, groups: Ints | None) -> Self:
        """`Y` and `groups` are those of the column's rows."""
        most = min(len(column), _MOST_TEXTS if kind == "text" else _MOST_ROWS)
        counted: Ints = np.random.default_rng(0).choice(len(column), most, replace=False)
        if not is_categorical(column):
            bins, facts = _number_bins(as_numbers(column), counted)
        else:
            bins, counted = _named_bins(column, kind, counted, groups)
            facts = {}
        sample = column.iloc[counted]
        filled = sample.notna().to_numpy()
        if kind == "text":
            places = np.array([len(words.intersection(bins)) for words in _words(sample)])
        else:
            places = _bin_of_each(sample, bins)
            facts["reference"] = _reference(sample, bins, Y[counted], facts.get("range"))
        effect = design_effect(places.astype(float), None if groups is None else groups[counted])
        counts = _counts(sample, kind, bins).tolist()
        return cls(kind, bins, counts, int(filled.sum()), int((~filled).sum()), effect, **facts)

    def count(self, column: ColumnValues) -> Ints:
        """Like `counts`, for other rows."""
        return _counts(column, self.kind, self.bins)


@stored
@dataclass(frozen=True)
class Profile:
    columns: dict[str, ColumnProfile]
    answers: list[ColumnProfile]
    """Of each output on unseen rows. It is empty until the model is finished."""
    target_deviations: list[float]
    """Of each column of Y, which is the measure of a change in the answers."""
    answer_times: dict[str, list[Any]] = field(default_factory=dict)
    """For each column that tells the time, ten moments that stand for the rows of `answers`."""


def _number_bins(numbers: Floats, counted: Ints) -> tuple[list[Any], State]:
    """Bins of about equal counts, and the range, mean and deviation."""
    wild = Fences.fit(numbers[:, None], None).find(numbers[:, None])[:, 0]
    ordinary = numbers[~wild & ~np.isnan(numbers)]
    values = np.sort(numbers[counted][~np.isnan(numbers[counted])])
    if not len(values) or not len(ordinary):
        return [], {}
    edges = np.unique(values[np.arange(1, _BINS) * len(values) // _BINS])
    ends = [float(ordinary.min()), float(ordinary.max())]
    return edges.tolist(), {"range": ends, "mean": float(ordinary.mean()), "deviation": float(ordinary.std())}


def _named_bins(
    column: ColumnValues, kind: ProfileKind, counted: Ints, groups: Ints | None
) -> tuple[list[Any], Ints]:
    """The commonest categories or words, and the rows to count them on.

    Among many, some lead by luck, and would seem to have dwindled in every later table. So half of the
    rows choose them, and the other half count them.
    """
    if kind == "category" and len(names := commonest(column.iloc[counted], _BINS + 1)) <= _BINS:
        return commonest(column.iloc[counted], len(names), _LEAST_ROWS), counted
    units = np.arange(len(counted)) if groups is None else pd.factorize(groups[counted])[0]
    choosing, counting = counted[units % 2 == 1], counted[units % 2 == 0]
    if kind == "category":
        return commonest(column.iloc[choosing], _MOST_NAMES, _LEAST_ROWS), counting
    texts_with = Counter(word for words in _words(column.iloc[choosing]) for word in sorted(words))
    return [word for word, count in texts_with.most_common(_MOST_NAMES) if count >= _LEAST_ROWS], counting


def _bin_of_each(column: ColumnValues, bins: list[Any]) -> Ints:
    """A gap is in bin -1."""
    if is_categorical(column):
        return positions_among(column, bins)
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), -1, np.searchsorted(bins, numbers))


def _counts(column: ColumnValues, kind: ProfileKind, bins: list[Any]) -> Ints:
    if kind != "text":
        return np.bincount(_bin_of_each(column, bins) + 1, minlength=len(bins) + 2)[1:]
    common = set(bins)
    found = Counter(word for words in _words(column.dropna()) for word in words & common or [None])
    return np.array([found[word] for word in (*bins, None)])


def _words(texts: ColumnValues) -> list[set[str]]:
    """The different words of each text, marks and numbers aside."""
    import pyarrow as pa

    from thetalab.features.text.corpus import split_words

    split = split_words(pa.array(texts.to_numpy(dtype=object), pa.large_string(), from_pandas=True))
    return [{word for word in words or () if word[:1].isalpha()} for words in split.to_pylist()]


def _reference(column: ColumnValues, bins: list[Any], Y: Floats, ends: list[float] | None) -> list[Any]:
    """A value for each tenth of the column, in the order that ten rows from all over the target have.

    So the made-up rows have the table's means, and roughly its correlations, while none is a real row.
    """
    middles = ((np.arange(REFERENCE_ROWS) + 0.5) * len(column) / REFERENCE_ROWS).astype(int)
    spread_over_target = np.argsort(Y @ np.arange(1, Y.shape[1] + 1), kind="stable")[middles]
    tenths: list[Any]
    if is_categorical(column):
        codes = column.cat.codes.to_numpy()
        keys = positions_among(column, bins).astype(float)
        chosen = codes[np.argsort(keys, kind="stable")[middles]]
        tenths = [None if code < 0 else str(column.cat.categories[code]) for code in chosen]
    else:
        keys = as_numbers(column)
        keys = np.where((keys < ends[0]) | (keys > ends[1]), np.nan, keys) if ends else keys
        ordered = np.repeat(np.sort(keys), REFERENCE_ROWS).reshape(REFERENCE_ROWS, -1)
        tenths = [None if np.isnan(own[len(own) // 2]) else float(np.nanmean(own)) for own in ordered]
    return [tenths[rank] for rank in np.argsort(np.argsort(keys[spread_over_target], kind="stable"))]
