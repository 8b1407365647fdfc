"""The rules that forecast a series with no model: its average, its last value, and that of a season ago."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.wording import listed
from thetalab.data.dataset import Dataset
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.predictions import Predictions
from thetalab.resampling import sample

_DAY = 86_400
# Periods that are only numbered have no calendar, so these seasons are tried.
_USUAL_SEASONS = (4, 7, 12, 24, 52)
_MOST_KEY_COLUMNS, _KEY_ROWS = 12, 5000
# A series has one row for each moment, but for the odd repeat, as when the clocks go back.
_LEAST_DISTINCT = 0.95


@dataclass(frozen=True)
class History:
    """The targets of one or more series, per unit of exposure if there is one."""

    Y: Floats
    weights: Floats | None
    times: Floats
    dated: bool
    """Whether the times are seconds since 1970, and not a count of periods."""
    series: Ints
    key: tuple[str, ...]
    """The columns that tell the series apart."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self | None:
        """None unless the rows are in order of time, and form series."""
        times, layout = dataset.times, dataset.layout
        if times is None or layout.time is None:
            return None
        dataset = dataset.per_exposure
        dated = dataset.formats[layout.time].storage == "date"
        return cls.found_in(dataset.frame, dataset.Y, dataset.weights, times, dated, layout.group)

    @classmethod
    def found_in(
        cls,
        frame: pd.DataFrame,
        Y: Floats,
        weights: Floats | None,
        times: Floats,
        dated: bool,
        by: str | None,
    ) -> Self | None:
        """`by` is the column that names the series, if the user has said which."""
        if (key := (by,) if by else _key_of(frame, times)) is None:
            return None
        return cls(Y, weights, times, dated, _codes(len(Y), *(frame[name] for name in key)), key)

    def scores(self, found: Predictions, metric: Metric, known_until: Floats | None) -> dict[str, float]:
        """Each rule's, by its name in a sentence. For each row, a rule knows the targets up to a time.

        Without `known_until` it knows all that came before the row, which must not be of the first moment.
        """
        moments, steps = np.unique(self.times, return_inverse=True)
        until = steps[found.rows] - 1
        if known_until is not None:  # It is one of the moments, but for its rounding.
            until = np.searchsorted((moments[:-1] + moments[1:]) / 2, known_until)

        def known(keys: Ints) -> tuple[Floats, Floats, Mask]:
            return self._known(keys * len(moments) + steps, keys[found.rows] * len(moments), until)

        def score(outputs: Floats) -> float:
            outputs = found.totals(outputs)
            return replace(found, outputs=outputs, decisions=decide(found.task, outputs, None)).score(metric)

        overall = known(np.zeros_like(steps))[0]
        average, last, seen = known(self.series)
        average, last = (np.where(seen, each, overall) for each in (average, last))
        each = f" of each {listed(self.key)}" if self.key else ""
        scores = {f"the average value{each}": score(average), f"the last value{each}": score(last)}
        seasonal = {}
        for season, phases in self._seasons(moments).items():
            _, latest, seen = known(_codes(len(steps), self.series, phases[steps]))
            if seen.mean() >= 0.5:
                seasonal[f"the last value{each} {season}"] = score(np.where(seen, latest, last))
        best_first = sorted(seasonal, key=lambda name: -merit(metric, seasonal[name]))
        return scores | {name: seasonal[name] for name in (seasonal if self.dated else best_first[:1])}

    def _known(self, cell_of_row: Ints, firsts: Ints, until: Ints) -> tuple[Floats, Floats, Mask]:
        """The mean and the last target in each range of cells, and whether it holds any row."""
        cells, of_row = np.unique(cell_of_row, return_inverse=True)
        weights = np.ones(len(self.Y)) if self.weights is None else self.weights
        sums = np.column_stack([np.bincount(of_row, weights * each) for each in (*self.Y.T, 1)])
        start, stop = cells.searchsorted(firsts), cells.searchsorted(firsts + until, side="right")
        running, seen = np.vstack([0 * sums[0], sums.cumsum(axis=0)]), (stop > start)[:, None]
        so_far, last = np.where(seen, running[stop] - running[start], 1), sums[stop - 1]
        return so_far[:, :-1] / so_far[:, -1:], last[:, :-1] / last[:, -1:], seen

    def _seasons(self, moments: Floats) -> dict[str, Ints]:
        """For each season that is longer than a step, every moment's place in it."""
        step = float(np.median(np.diff(moments)))
        if not self.dated:
            count = np.round((moments - moments[0]) / step).astype(int)
            return {f"at the same point of a cycle of {each}": count % each for each in _USUAL_SEASONS}
        if step >= 28 * _DAY:
            # Half a day puts a month's first midnight in that month, whatever its time zone.
            months = (moments + _DAY / 2).astype("datetime64[s]").astype("datetime64[M]").astype(int)
            return {"in the same month of the year": months % 12} if step < 365 * _DAY else {}
        unit = min(step, _DAY)
        count = np.round((moments - moments[0]) / unit).astype(int)
        week = "on the same weekday" if unit == _DAY else "at the same time of the week"
        days = {"at the same time of day": 1, week: 7, "at the same time of year": 364}
        return {name: count % round(each * _DAY / unit) for name, each in days.items() if each * _DAY > step}


def _key_of(frame: pd.DataFrame, times: Floats) -> tuple[str, ...] | None:
    """The fewest columns, up to two, whose values recur and have one row at each moment."""
    moments, steps = np.unique(times, return_inverse=True)
    if len(moments) < 2:
        return None
    if len(moments) >= _LEAST_DISTINCT * len(times):
        return ()
    some = sample(len(moments), max(10, _KEY_ROWS * len(moments) // len(times)))
    rows = np.flatnonzero(np.isin(steps, some))
    frame, steps = frame.iloc[rows], steps[rows]
    most = 2 * np.bincount(steps).max()
    names = sorted(frame.columns, key=lambda name: frame.dtypes[name] != "category")
    names = [name for name in names if 1 < frame[name].nunique() <= most][:_MOST_KEY_COLUMNS]
    for key in (*combinations(names, 1), *combinations(names, 2)):
        series = _codes(len(rows), *(frame[name] for name in key))
        if series.max() < most and _codes(len(rows), series, steps).max() + 1 >= _LEAST_DISTINCT * len(rows):
            return key
    return None


def _codes(rows: int, *columns: "Ints | pd.Series[float]") -> Ints:
    """A number from 0 for each combination of values."""
    codes = np.zeros(rows, np.int64)
    for column in columns:
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes
