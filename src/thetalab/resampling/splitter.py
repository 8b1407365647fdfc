"""Folds, holdouts and samples of rows, which keep classes in proportion, groups whole and time in order."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.resampling.parts import cut, shuffled_line, strata_of, time_line


class Split(NamedTuple):
    """The positions of the rows to learn from, and of those that are held out."""

    train: Ints
    held_out: Ints


def sample(count: int, most: int, seed: int = 0) -> Ints:
    """The rising positions of at most `most` of `count` things, drawn at random."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


class RunningSample:
    """The same sample, of things that come a few at a time."""

    def __init__(self, count: int, most: int) -> None:
        self._positions, self._passed = sample(count, most), 0

    def among_next(self, count: int) -> Ints:
        """The positions of the drawn ones among the next `count` things."""
        start, self._passed = self._passed, self._passed + count
        first, last = self._positions.searchsorted([start, self._passed])
        return self._positions[first:last] - start


@dataclass(frozen=True, eq=False)
class Splitter:
    """What is known of how some rows belong together. Every position that it gives is among those rows."""

    strata: Ints
    groups: "Ints | None" = None
    """Rows of one group, or copies of one row, are never held out from each other."""
    times: "Floats | None" = None
    """With these, held-out rows are later than the rows that are learned from."""

    @classmethod
    def of(cls, task: Task, Y: Floats, groups: "Ints | None" = None, times: "Floats | None" = None) -> Self:
        return cls(strata_of(task, Y), groups, times)

    def __len__(self) -> int:
        return len(self.strata)

    def take(self, rows: Ints) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return type(self)(self.strata[rows], groups, times)

    @cached_property
    def units(self) -> "Ints | None":
        """Each row's group or stretch of time: one piece of evidence. None if rows are independent."""
        if self.times is None or not len(self):
            return self.groups
        places = time_line(self.times)
        return cut(places, [1] * min(math.isqrt(len(self)), places.max() + 1))

    @cached_property
    def recency(self) -> Floats:
        """How much each held-out row says of the future. A later one was predicted from more history."""
        return np.ones(len(self)) if self.times is None else (time_line(self.times) + 1.0) ** 2

    def folds(self, count: int, seed: int = 0) -> list[Split]:
        """For cross-validation. In time, each fold learns from its past, so none holds out the first rows."""
        in_time = self.times is not None
        places, needed = self._line(seed), count + in_time
        if count < 2:
            raise UserError(f"Cross-validation needs at least 2 folds, not {count}.")
        if places.max() + 1 < needed:
            unit = "different time" if in_time else "row" if self.groups is None else "group"
            raise UserError(
                f"{count} folds need {counted(needed, unit)} to share out, and there are "
                f"{places.max() + 1}. Use fewer folds."
            )
        pieces = cut(places, [1] * needed)
        return [
            Split(
                np.flatnonzero(pieces < piece if in_time else pieces != piece),
                np.flatnonzero(pieces == piece),
            )
            for piece in range(in_time, needed)
        ]

    def pieces(self, count: int, seed: int = 0) -> Ints:
        """Each row's piece, of at most `count`: whole groups, or stretches of time. Every row is in one."""
        places = self._line(seed)
        # A lone group or moment says nothing of how others differ, so its rows count singly.
        if not places.any():
            places = shuffled_line(self.strata, None, seed)
        return cut(places, [1] * min(count, places.max() + 1))

    def holdout(self, share: float, seed: int = 0) -> Split:
        """About this share of the rows is held out. A single group or moment has none to spare."""
        places = self._line(seed)
        held = cut(places, [1 - share, share]) if share > 0 and places.max() else np.zeros(len(self))
        return Split(np.flatnonzero(held == 0), np.flatnonzero(held))

    def order(self, seed: int = 0) -> Ints:
        """The rows so that each start is a smaller table of the same kind: fewer groups, or less history."""
        places = self._line(seed)
        return np.argsort(places if self.times is None else -places, kind="stable")

    def sample(self, most: int, seed: int = 0) -> Ints:
        """The rising positions of at most `most` rows, from all groups, times and classes."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.flatnonzero(shuffled_line(self.strata, None, seed) < most)

    def _line(self, seed: int) -> Ints:
        return shuffled_line(self.strata, self.groups, seed) if self.times is None else time_line(self.times)
