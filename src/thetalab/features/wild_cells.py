"""Cells that cannot be measurements, such as an age of 999999 or -9999 written for a gap.

A value is judged by its distance from the median, as a multiple of the farthest ordinary value's.
A heavy tail thins out step by step, and so the heavier a column's tail, the larger a leap it may make.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.base.codec import stored

_NINES = np.array([99.0, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, *(10.0 ** np.arange(3, 16) - 1)])

# These are multiples of the farthest ordinary distance. New rows get more room, since they may move on.
_WILD_IN_TRAINING, _WILD_IN_NEW_ROWS = 10, 50
_SENTINEL_IN_TRAINING, _SENTINEL_IN_NEW_ROWS = 3, 10
# The share of honest columns in which a leap is taken for a wild cell.
_FALSE_ALARMS = 1e-3

_FEWEST_ROWS = 20
_FEWEST_ORDINARY = 10
_LONGEST_TAIL = 200
_MOST_ROWS = 50_000
_WILD_SHARE = 0.02
_FEWEST_CODES = 5
_OPEN = (-np.inf, -np.inf, np.inf, np.inf)


@stored
@dataclass(frozen=True)
class Fences:
    """Beyond a column's outer fences any value is wild, and beyond its inner ones a row of nines is."""

    outer_low: Floats
    inner_low: Floats
    inner_high: Floats
    outer_high: Floats

    @classmethod
    def fit(cls, numbers: Floats, amounts: Floats | None) -> Self:
        """`amounts` are the targets of a regression. Far values that come with far targets are real."""
        step = len(numbers) // _MOST_ROWS + 1
        fences = np.array([_fences(column[::step], step) for column in numbers.T]).reshape(-1, 4)
        if amounts is not None:
            wild = cls(*fences.T).find(numbers)
            for column in np.flatnonzero(wild.any(axis=0)):
                if _targets_follow(wild[:, column], amounts):
                    fences[column, [0, 3]] = -np.inf, np.inf
        return cls(*fences.T.copy())

    @classmethod
    def open(cls, columns: int) -> Self:
        """Fences that let every value through."""
        return cls(*(np.full(columns, fence) for fence in _OPEN))

    def find(self, numbers: Floats) -> Mask:
        """Which cells are wild."""
        wild: Mask = (numbers < self.inner_low) | (numbers > self.inner_high)
        if wild.any():
            rows, columns = np.nonzero(wild)
            values = numbers[rows, columns]
            is_far = (values < self.outer_low[columns]) | (values > self.outer_high[columns])
            wild[rows, columns] = is_far | np.isin(np.abs(values), _NINES)
        return wild


def _fences(sample: Floats, step: int) -> tuple[float, float, float, float]:
    """One column's fences from low to high, learned from every `step`th of its values."""
    values = np.sort(sample[~np.isnan(sample)])
    if len(values) < _FEWEST_ROWS:
        return _OPEN
    kept = _without_sentinels(values)
    median = kept[len(kept) // 2]
    distances = np.sort(np.abs(kept[kept != median] - median))[::-1]
    if len(distances) < _FEWEST_ORDINARY:
        return _OPEN
    wild = _count_wild(distances, median, kept)
    reach = distances[wild]
    outer = reach * max(_WILD_IN_NEW_ROWS, _honest_leap(distances[wild:], step))
    if wild:  # The fence stands just short of the nearest wild value, so that honest ones have all the room.
        outer = min(outer, 0.9 * distances[wild - 1])
    inner = reach * (_SENTINEL_IN_TRAINING if len(kept) < len(values) else _SENTINEL_IN_NEW_ROWS)
    inner = min(inner, outer)
    never_negative = kept[np.searchsorted(kept, median - outer)] >= 0
    inner_low = max(median - inner, 0) if never_negative else median - inner
    return median - outer, inner_low, median + inner, median + outer


def _without_sentinels(values: Floats) -> Floats:
    """Sorted values, less the rows of nines at either end that stand apart from the rest."""
    is_nines = np.isin(np.abs(values), _NINES)
    others = values[~is_nines]
    if len(others) == len(values) or len(others) < _FEWEST_ORDINARY or others[0] == others[-1]:
        return values
    median = others[len(others) // 2]
    reach = max(median - others[0], others[-1] - median)
    apart = (np.abs(values - median) > _SENTINEL_IN_TRAINING * reach) | ((values < 0) & (others[0] >= 0))
    return np.asarray(values[~(is_nines & apart)])


def _count_wild(distances: Floats, median: float, values: Floats) -> int:
    """How many of these distances, largest first, lie beyond a leap that the tail does not explain."""
    leaps = distances[:-_FEWEST_ORDINARY] / distances[1 : 1 - _FEWEST_ORDINARY]
    for count in np.flatnonzero(leaps >= _SENTINEL_IN_TRAINING)[::-1] + 1:
        leap, far = leaps[count - 1], values[np.abs(values - median) >= distances[count - 1]]
        # One value again and again is a code for a gap, such as -200 or 65535. Zero is a real amount.
        is_code = far[0] == far[-1] != 0 and _FEWEST_CODES <= count < len(distances) / 2
        are_few = count <= max(2, _WILD_SHARE * len(values))
        is_far = leap >= _WILD_IN_TRAINING and leap > _honest_leap(distances[count:])
        if (is_far and (are_few or is_code)) or (is_code and far[0] < 0 < median):
            return int(count)
    return 0


def _honest_leap(distances: Floats, step: int = 1) -> float:
    """The factor by which a further value may pass the largest, if the tail follows a power law.

    The logarithm of that leap is exponential, and its mean is the tail index. The bound allows for the
    error in Hill's estimate of the index, which is the mean of these excesses.
    """
    tail = np.log(distances[: min(max(len(distances) // 10, _FEWEST_ORDINARY), _LONGEST_TAIL)])
    excesses = tail[:-1] - tail[-1]
    bound = excesses.sum() * ((step / _FALSE_ALARMS) ** (1 / len(excesses)) - 1)
    return float(np.exp(min(bound, 100)))


def _targets_follow(far: Mask, amounts: Floats) -> bool:
    """Whether most of the far rows have a target well outside the range of the other rows'."""
    low, high = amounts[~far].min(axis=0), amounts[~far].max(axis=0)
    outside = np.abs(amounts[far] - (low + high) / 2) > high - low
    return bool(outside.any(axis=1).mean() > 0.5)
