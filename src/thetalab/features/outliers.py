"""Numbers that lie far from the rest of their column: typos, codes such as -9999, and rare real amounts.

None of them becomes a missing value. Those that recur get features of their own, and the column itself is
clipped softly, so that they keep their side and their order without squeezing the other values together.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.base.wording import counted
from thetalab.data.columns.values import as_numbers
from thetalab.features.blocks import Feature
from thetalab.resampling import sample

NINES = 10.0 ** np.arange(2, 16) - 1
FENCED_NINES = (*NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99)
_FEWEST_ROWS, _MOST_SORTED = 20, 5000
# An outlier is this many times as far from the middle as any ordinary value, and more if those are few.
_LEAP = 3
_FEWEST_RECURRING = 3
# A column is left as it is for this many lengths of its range past either end, so that trends go on.
_LINEAR_LENGTHS = 5


def soft_clip(values: Floats, low: Floats | float, high: Floats | float, room: Floats | float) -> Floats:
    """The values as they are from `low` to `high`. Beyond, they keep their order and level off in `room`."""
    inside = np.clip(values, low, high)
    excess = np.clip((values - inside) / room, -1e100, 1e100)  # The square must not overflow.
    return np.asarray(inside + room * excess / np.sqrt(1 + excess**2))


def ordinary_range(values: Floats) -> tuple[float, float]:
    """The least and the greatest value that is no outlier, or NaN if all are missing."""
    present = values[~np.isnan(values)]
    if len(present) > _MOST_SORTED:  # In most long columns, a sample shows that no value is far out.
        (low, high), least, most = (
            ordinary_range(present[sample(len(present), _MOST_SORTED)]),
            present.min(),
            present.max(),
        )
        if max(low - least, most - high) < (high - low) / 2 and -least not in NINES:
            return least, most
    distinct = np.unique(present)
    if len(present) >= _FEWEST_ROWS and len(distinct) > 2:
        if distinct[1] >= 0 and -distinct[0] in NINES:  # Among large amounts, -999 is not far, yet a code.
            distinct = distinct[1:]
        distances = np.abs(distinct - distinct[(len(distinct) - 1) // 2])
        ordered = np.sort(distances)
        # More than a tenth of the values would be a second population.
        counts = np.arange(max(2, len(ordered) - max(_FEWEST_RECURRING, len(ordered) // 10)), len(ordered))
        leaps = ordered[counts] / _LEAP > ordered[counts - 1] * np.maximum(1, _FEWEST_ROWS / counts)
        if leaps.any():
            distinct = distinct[distances < ordered[counts[leaps][0]]]
    return (distinct[0], distinct[-1]) if len(distinct) else (np.nan, np.nan)


def _sides(values: Floats) -> Iterator[tuple[float, Mask, Mask]]:
    """For each end of the ordinary range that has outliers: that end, their rows, and the ordinary rows."""
    low, high = ordinary_range(values)
    for end, far in ((low, values < low), (high, values > high)):
        if far.any():
            yield end, far, (values >= low) & (values <= high)


def _recur(outliers: Floats) -> bool:
    return len(outliers) >= _FEWEST_RECURRING or len(np.unique(outliers)) < len(outliers)


def without_typos(frame: pd.DataFrame, columns: Sequence[str], Y: Floats) -> tuple[pd.DataFrame, list[str]]:
    """These training rows, in which one cell must not decide what is learned, and notes.

    A lone outlier stays if its row's target is far out too. Otherwise it gives way to the ordinary value
    that the row's target and its other numbers suggest.
    """
    notes = []
    for name in columns:
        values = as_numbers(frame[name])
        for _, far, ordinary in _sides(values):
            if _recur(values[far]):
                continue
            low, high = Y[ordinary].min(axis=0), Y[ordinary].max(axis=0)
            is_usual = (np.abs(Y - (low + high) / 2) <= 0.75 * (high - low)).all(axis=1)
            for row in np.flatnonzero(far & is_usual):
                rows = np.append(np.flatnonzero(ordinary)[sample(ordinary.sum(), _MOST_SORTED)], row)
                others = [other for other in columns if other != name][: min(len(rows) // 10, 30)]
                clues = np.column_stack([Y[rows], *(as_numbers(frame[other])[rows] for other in others)])
                donor = rows[_likeliest(values[rows[:-1]], clues)]
                cells = frame[name].to_numpy(copy=True)
                written, read = (_spelled(cells[at]) for at in (row, donor))
                notes.append(
                    f"Column {name!r} has the outlier {written} in 1 row, whose target is ordinary. "
                    f"In case it is a typo, the model learns from {read} in its place."
                )
                cells[row] = cells[donor]
                frame = frame.assign(**{name: cells})
    return frame, notes


def _likeliest(values: Floats, clues: Floats) -> int:
    """The position of the value that the last row of clues suggests, by a regression of ranks on ranks."""
    X = (pd.DataFrame(clues).rank(pct=True) - 0.5).fillna(0).to_numpy()
    order = np.argsort(values, kind="stable")
    theta = np.linalg.lstsq(X[order], np.linspace(-0.5, 0.5, len(order)))[0]
    return int(order[np.clip(int((X[-1] @ theta + 0.5) * len(order)), 0, len(order) - 1)])


def held_out_cells(frame: pd.DataFrame, columns: Sequence[str], learned: int) -> pd.DataFrame:
    """The rows after the first `learned`, with the median for each lone outlier. No target is read.

    One typo among them must not choose the model. As written it would count against every model that follows
    a trend, and at the end of the range models still differ by more than on all the other rows together.
    """
    held_out = frame.iloc[learned:]
    for name in columns:
        values = as_numbers(frame[name])
        for _, far, ordinary in _sides(values):
            if 0 < far[learned:].sum() < _FEWEST_RECURRING and not _recur(values[:learned][far[:learned]]):
                median = frame[name][ordinary].quantile(0.5, interpolation="lower")
                held_out = held_out.assign(**{name: held_out[name].mask(far[learned:], median)})
    return held_out


@stored
@dataclass(frozen=True)
class Clipping:
    """The soft clipping of some columns, and a piecewise-linear encoding of their recurring outliers."""

    ranges: Floats
    """The least and the greatest ordinary value of each column, as two rows. Infinite means no clipping."""
    sources: Ints
    stretches: Floats
    """Each feature rises from 0 to 1 as its source column goes from the first row's value to the second's."""

    @classmethod
    def none(cls, columns: int) -> Self:
        return cls(np.tile([[-np.inf], [np.inf]], columns), np.arange(0), np.empty((2, 0)))

    @classmethod
    def fit(cls, numbers: Floats, amounts: Floats | None, weights: Floats | None) -> Self:
        """`amounts` are the targets of a regression. Outliers on the line of the other rows are ordinary."""
        ranges, sources = cls.none(numbers.shape[1]).ranges, []
        stretches: list[tuple[float, float]] = []
        for column, values in enumerate(numbers.T):
            kept = ~np.isnan(values)
            for end, far, ordinary in _sides(values):
                if _recur(values[far]) and not _on_the_line(values, far, ordinary, amounts, weights):
                    kept &= ~far
                    ranked = values[far][np.argsort(np.abs(values[far] - end))]
                    knots = dict.fromkeys([end, *ranked[[0, len(ranked) // 2, -1]]])
                    stretches += pairwise(knots)
                    sources += [column] * (len(knots) - 1)
            if kept.sum() >= _FEWEST_ROWS or column in sources:
                low, high = values[kept].min(), values[kept].max()
                ranges[:, column] = (low, high) if low < high else (-np.inf, np.inf)
        return cls(ranges, np.array(sources, int), np.array(stretches).reshape(-1, 2).T)

    @cached_property
    def limits(self) -> tuple[Floats, Floats, Floats]:
        """Where each column's clipping starts, and its room. On a side with outliers it starts at once."""
        (low, high), (starts, ends) = self.ranges, self.stretches
        slack = np.tile(_LINEAR_LENGTHS * (high - low), (2, 1))
        slack[(ends > starts).astype(int), self.sources] = 0
        return low - slack[0], high + slack[1], np.where(np.isfinite(low), (high - low) / 2, 1)

    def apply(self, numbers: Floats) -> tuple[Floats, Floats]:
        """The clipped numbers, in which missing values stay so, and the outliers' features."""
        (low, high, room), (starts, ends) = self.limits, self.stretches
        features = numbers[:, self.sources]
        if features.size:
            features = np.nan_to_num(np.clip((features - starts) / (ends - starts), 0, 1))
        if len(far := np.flatnonzero(((numbers < low) | (numbers > high)).any(axis=0))):
            numbers = numbers.copy(order="K")
            numbers[:, far] = soft_clip(numbers[:, far], low[far], high[far], room[far])
        return numbers, features

    def features(self, names: Sequence[str]) -> list[Feature]:
        """One value alone on its side, as a code is, has a feature that is 1 for it and 0 for the others."""
        sides = list(zip(self.sources, self.stretches[1] > self.stretches[0], strict=True))
        labels = (
            f"= {end:.15g}" if sides.count(side) == 1 else f"from {start:.6g} to {end:.6g}"
            for side, (start, end) in zip(sides, self.stretches.T, strict=True)
        )
        return [
            Feature(f"{names[at]} {label}", (names[at],), 1 if rises else -1)
            for (at, rises), label in zip(sides, labels, strict=True)
        ]

    def notes(self, frame: pd.DataFrame, names: Sequence[str]) -> Iterator[str]:
        for at in np.unique(self.sources):
            column, (low, high) = frame[names[at]], self.ranges[:, at]
            counts = column[(as_numbers(column) < low) | (as_numbers(column) > high)].value_counts()
            found = f"{_spelled(counts.index[0])} in {counted(counts.iloc[0], 'row')}"
            found += f", and others in {counted(counts.iloc[1:].sum(), 'row')}" * (len(counts) > 1)
            yield f"Outliers of {names[at]!r} get features of their own. Training had {found}."


FitClipping = Callable[[Floats], Clipping]


def _on_the_line(values: Floats, far: Mask, ordinary: Mask, Y: Floats | None, weights: Floats | None) -> bool:
    """Whether a line through the ordinary rows predicts the far rows, which it has not seen, well."""
    if Y is None:
        return False
    counts = np.ones(len(values)) if weights is None else weights
    x, Y = (each - np.average(each[ordinary], 0, counts[ordinary]) for each in (values[:, None], Y))
    weighted = counts[ordinary] * x[ordinary].T
    with np.errstate(all="ignore"):
        slopes = weighted @ Y[ordinary] / (weighted @ x[ordinary])
        # A slope within four standard errors of 0 may hit the far rows by luck.
        is_sure = slopes * (weighted @ Y[ordinary]) > 4**2 * np.mean(Y[ordinary] ** 2, axis=0)
        errors = Y[far] - x[far] * slopes
        return bool((is_sure & (counts[far] @ errors**2 < counts[far] @ Y[far] ** 2 / 4)).any())


def _spelled(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)[:10]


@stored
@dataclass(frozen=True)
class Fences:
    """In place of `Clipping` in the models of release 0.2, which read outliers as missing values."""

    limits: Floats
    """Four rows, from low to high. Between an inner and an outer limit, only nines are outliers."""

    def apply(self, numbers: Floats) -> tuple[Floats, Floats]:
        outer_low, inner_low, inner_high, outer_high = self.limits
        far = (numbers < inner_low) | (numbers > inner_high)
        if far.any():
            nines = np.isin(np.abs(numbers), FENCED_NINES)
            numbers = np.where(
                far & (nines | (numbers < outer_low) | (numbers > outer_high)), np.nan, numbers
            )
        return numbers, numbers[:, :0]

    def features(self, names: Sequence[str]) -> list[Feature]:
        return []
