"""A small summary of the training columns and of the predictions, with which new rows are compared."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.data.columns.values import (
    ColumnValues,
    as_numbers,
    commonest,
    design_effect,
    is_categorical,
    positions_among,
)
from thetalab.evaluation.predictions import Predictions
from thetalab.resampling import Splitter, draw, sample

ProfileKind = Literal["number", "date", "time", "counter", "category", "text"]
"""A counter is a number that tells the time, such as the week by which the table was split."""

_MOST_REFERENCE_ROWS, _RARE = 100, "(a rare value)"
_BINS, _MOST_NAMES = 20, 100
# A category or a word of fewer rows than this says nothing of drift, and might point to a person.
_LEAST_ROWS = 3
_MOST_ROWS, _MOST_TEXTS, _MOST_FOR_REFERENCES = 50_000, 5000, 15_000


@stored
@dataclass(frozen=True)
class ColumnProfile:
    kind: ProfileKind
    bins: list[Any]
    """Numbers and dates: the upper ends of the bins. Otherwise the commonest categories or words."""
    counts: list[float] = field(default_factory=list)
    """The rows in each bin, and last those in none. A text is counted under each of its words."""
    filled: float = 0
    missing: float = 0
    """The rows with a value, and without one. Weighted rows add up to their effective sample size."""
    design_effect: float = 1.0
    """Above 1 where the rows of a group, or of a stretch of time, resemble each other."""
    unit_size: float | None = None
    """How many rows such a group or stretch holds."""
    range: list[float] | None = None
    mean: float = 0.0
    deviation: float = 0.0
    reference: list[Any] | None = None
    """This column of the made-up rows that reasons are measured against. A text's is empty."""

    @classmethod
    def of(
        cls,
        column: ColumnValues,
        kind: ProfileKind,
        Y: Floats | None,
        units: Ints | None,
        weights: Floats | None,
    ) -> Self:
        """`Y`, `units` and `weights` are those of the column's rows. Without Y it has no reference."""
        rows, weights = _counted_rows(column, kind), np.ones(len(column)) if weights is None else weights
        drawn = draw(rows, len(rows), weights[rows])
        reference = (
            None if kind == "text" or Y is None else _reference(column, Y, drawn[:_MOST_FOR_REFERENCES])
        )
        bins: list[Any]
        if is_categorical(column):
            bins, rows = _named_bins(column, kind, rows, units)
        else:
            bins = _number_bins(as_numbers(column)[drawn])
        if kind == "text":
            places = np.array([len(own & set(bins)) for own in _words(column.iloc[rows])])
        else:
            places = _bin_of_each(column, bins)[rows]
        units = None if units is None else units[rows]
        effect = design_effect(places.astype(float), units)
        empty = cls(kind, bins, design_effect=effect, unit_size=_unit_size(units), reference=reference)
        return empty._counting(column, rows, weights)

    def of_new_rows(self, column: ColumnValues, units: Ints | None, weights: Floats | None) -> Self:
        """The profile of other rows in the same bins. Without units, they are taken to be grouped alike."""
        rows, effect = _counted_rows(column, self.kind), self.design_effect
        if units is not None and self.unit_size and self.unit_size > 1:
            correlation = min((effect - 1) / (self.unit_size - 1), 1)
            effect = 1 + correlation * (_unit_size(units[rows]) - 1)
        empty = type(self)(self.kind, self.bins, design_effect=effect)
        return empty._counting(column, rows, np.ones(len(column)) if weights is None else weights)

    @property
    def rows(self) -> float:
        return self.filled + self.missing

    def _counting(self, column: ColumnValues, rows: Ints, weights: Floats) -> Self:
        worth = weights[rows] * weights[rows].sum() / (weights[rows] @ weights[rows])
        filled = ~pd.isna(column.array)
        known = filled[rows]
        counts = _counts(column, rows[known], self, worth[known]).tolist()
        counted = replace(self, counts=counts, filled=float(worth @ known), missing=float(worth @ ~known))
        if is_categorical(column) or not known.any():
            return counted
        numbers, weights = as_numbers(column)[filled], weights[filled]
        mean = float(np.average(numbers, weights=weights))
        with np.errstate(over="ignore"):
            deviation = float(np.sqrt(np.average(np.square(numbers - mean), weights=weights)))
        ends = [float(numbers.min()), float(numbers.max())]
        return replace(counted, range=ends, mean=mean, deviation=deviation)


@stored
@dataclass(frozen=True)
class Profile:
    columns: dict[str, ColumnProfile]
    target_deviations: list[float]
    """Of each column of Y, which is the measure of a change in the predictions."""
    predictions: list[ColumnProfile] = field(default_factory=list)
    """Of each output on unseen rows. It is empty until the model is finished."""
    prediction_times: dict[str, list[Any]] = field(default_factory=dict)
    """For each column that tells the time, some moments that stand for the rows of `predictions`."""
    unweighted: "Profile | None" = None
    """For a finished model with row weights, the same with every row counted once."""
    outcomes: list[float] = field(default_factory=list)
    """For yes or no, the false alarms, misses, negatives and positives of the average held-out row."""

    @staticmethod
    def outcomes_of(found: Predictions) -> list[float]:
        if found.task not in ("binary", "multilabel"):
            return []
        kinds = [found.decisions > found.Y, found.decisions < found.Y, 1 - found.Y, found.Y]
        return [float(np.average(each.sum(axis=1), weights=found.weights)) for each in kinds]


def _counted_rows(column: ColumnValues, kind: ProfileKind) -> Ints:
    return sample(len(column), _MOST_TEXTS if kind == "text" else _MOST_ROWS)


def _unit_size(units: Ints | None) -> float:
    """The number of rows in the average row's unit."""
    sizes = np.ones(1) if units is None else np.unique(units, return_counts=True)[1]
    return float(sizes @ sizes / sizes.sum())


def _number_bins(numbers: Floats) -> list[float]:
    """Bins of about equal counts. A value that would fill one by itself gets a narrow bin of its own.

    Each end lies a tenth of the way from a value to its neighbour, so that a slight change leaves a row
    in its bin, and a real one does not.
    """
    if not len(numbers := numbers[~np.isnan(numbers)]):
        return []
    (values, counts), shares = np.unique(numbers, return_counts=True), np.arange(1, _BINS) / _BINS
    ends, common = np.quantile(numbers, shares, method="nearest"), values[counts >= len(numbers) / _BINS]
    marks = np.unique([*ends, *common, *np.quantile(values, shares, method="nearest")])
    steps = np.diff(marks) / 10 if len(marks) > 1 else np.abs(marks) / 100 + np.finfo(float).eps
    room = dict(zip(marks, np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]]), strict=False))
    above, below = {end + room[end] for end in (*ends, *common)}, {each - room[each] for each in common}
    return sorted(map(float, above | below))


def _named_bins(
    column: ColumnValues, kind: ProfileKind, rows: Ints, units: Ints | None
) -> tuple[list[Any], Ints]:
    """The commonest categories or words, and the rows to count them on.

    Among many, some lead by luck, and would seem to have dwindled in every later table. So half of the
    rows choose them, and the other half count them.
    """
    if kind == "category" and len(commonest(column.iloc[rows], _BINS + 1)) <= _BINS:
        return commonest(column.iloc[rows], _BINS, _LEAST_ROWS), rows
    halves = Splitter(np.zeros(len(column), int), units).take(rows).holdout(0.5)
    choosing, counting = column.iloc[rows[halves.held_out]], rows[halves.train]
    if kind == "category":
        return commonest(choosing, _MOST_NAMES, _LEAST_ROWS), counting
    texts_with = Counter(word for words in _words(choosing) for word in sorted(words))
    return [word for word, count in texts_with.most_common(_MOST_NAMES) if count >= _LEAST_ROWS], counting


def _bin_of_each(column: ColumnValues, bins: list[Any]) -> Ints:
    """A missing value is in bin -1."""
    if is_categorical(column):
        return positions_among(column, bins)
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), -1, np.searchsorted(bins, numbers))


def _counts(column: ColumnValues, rows: Ints, profile: ColumnProfile, weights: Floats) -> Floats:
    if profile.kind != "text":
        return np.bincount(_bin_of_each(column, profile.bins)[rows], weights, len(profile.bins) + 1) * 1.0
    counts = dict.fromkeys([*profile.bins, None], 0.0)
    for words, weight in zip(_words(column.iloc[rows]), weights, strict=True):
        for word in words.intersection(profile.bins) or [None]:
            counts[word] += weight
    return np.array(list(counts.values()))


def _words(texts: ColumnValues) -> list[set[str]]:
    """The different words of each text, marks and numbers aside."""
    import pyarrow as pa

    from thetalab.features.text.corpus import split_words

    split = split_words(pa.array(texts.to_numpy(dtype=object), pa.large_string(), from_pandas=True))
    return [{word for word in words or () if word[:1].isalpha()} for words in split.to_pylist()]


def _reference(column: ColumnValues, Y: Floats, rows: Ints) -> list[Any]:
    """A value for each equal slice of the column, in the order that rows from all over the target have.

    So the made-up rows have about the table's distributions and correlations, but hold no rare category. A
    number is its slice's mean, which a lone outlier does not move, or else the common value nearest to that.
    """
    count = int(np.clip(len(rows) // _LEAST_ROWS, 1, _MOST_REFERENCE_ROWS))
    places = ((np.arange(9 * count) + 0.5) * len(rows) / (9 * count)).astype(int).reshape(count, -1)
    inner = places.clip(1, len(rows) - 2) if len(rows) > 2 else places
    target = Y[rows] @ np.arange(1, Y.shape[1] + 1)
    if is_categorical(column):
        # Categories with like targets stand in for each other best.
        codes = column.cat.codes.to_numpy()[rows].astype(int) + 1
        means = np.bincount(codes, target) / np.maximum(np.bincount(codes), 1)
        keys = means.argsort(kind="stable").argsort()[codes].astype(float)
    else:
        keys = as_numbers(column)[rows]
    ranks = keys[target.argsort(kind="stable")[places[:, 4]]].argsort(kind="stable").argsort()
    slices = keys.argsort(kind="stable")[inner[ranks]]
    # A heavy row is drawn many times, but is still one row.
    values, holders = np.unique(keys[np.unique(rows, return_index=True)[1]], return_counts=True)
    recurs = np.isin(keys[slices], values[holders >= _LEAST_ROWS])
    if is_categorical(column):
        cells = zip(column.iloc[rows[slices[:, 4]]], recurs[:, 4], strict=True)
        return [None if pd.isna(cell) else str(cell) if is_common else _RARE for cell, is_common in cells]
    numbers = np.where(np.isnan(keys[slices]), keys[slices[:, 4:5]], keys[slices])
    means = numbers.mean(axis=1)
    nearest = np.arange(count), np.abs(numbers - means[:, None]).argmin(axis=1)
    return [
        None if np.isnan(each) else each
        for each in np.where(recurs[nearest], numbers[nearest], means).tolist()
    ]
