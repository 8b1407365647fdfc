"""Recognising the rows that a model was trained on, in whatever table they turn up later.

Fresh rows can equal trained ones by chance, so equality alone proves nothing. The two tables must overlap
end to end, or have more rows in common than two samples of one population would.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.data.dataset import Dataset
from thetalab.data.identity.row_hashes import (
    HALVES,
    Hashes,
    combined,
    earlier_equals,
    row_hashes,
    telling_columns,
)
from thetalab.data.names import find_name
from thetalab.data.target import Target

_CHANCE = 1e-3
# One table lies within another if this share of its rows does, which leaves room for a few corrections.
_NEARLY_ALL = 0.98
# A stretch of rows that changes this often does not come twice by chance.
_CHANGES = 24


@stored
@dataclass(frozen=True, eq=False)
class TrainedRows:
    """A hash for each row of a training table, in its order, and which of the rows were trained on."""

    columns: tuple[str, ...]
    hashes: Hashes
    trained: Mask
    distinctive: Mask
    """The rows that no other equals, their own copies aside."""

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, columns: Iterable[str] | None = None) -> Self:
        """Rows are known by their targets and by `columns`, such as those that a model reads, or all."""
        frame = dataset.frame if columns is None else dataset.frame[list(columns)]
        names, everyone = telling_columns(frame, dataset.formats), np.arange(len(frame))
        hashes = row_hashes(frame[names], dataset.Y, dataset.target)
        groups = pd.Series(everyone if dataset.groups is None else dataset.groups)
        distinctive = groups.groupby(hashes).transform("nunique").to_numpy() == 1
        return cls(tuple(names), hashes, np.isin(everyone, rows), distinctive)

    def among(self, dataset: Dataset) -> Mask:
        """Which rows of a data set were trained on."""
        return self.trained_at(self.locate(dataset.frame, dataset.Y, dataset.target))

    def trained_at(self, positions: Ints) -> Mask:
        """The same for what `locate` gives."""
        return np.asarray((positions >= 0) & self.trained[positions])

    def locate(self, frame: pd.DataFrame, Y: Floats, target: Target) -> Ints:
        """Each row's position in the training table, or -1. Equal rows are matched in their order."""
        return self.locate_hashes(self.hashes_of(frame, Y, target))

    def hashes_of(self, frame: pd.DataFrame, Y: Floats, target: Target) -> Hashes:
        names = [find_name(name, frame.columns, "recognising the model's rows") for name in self.columns]
        return row_hashes(frame[names], Y, target)

    def locate_hashes(self, new: Hashes) -> Ints:
        old = self.hashes
        found, distinct = _in_overlap(old, new), pd.unique(old)
        halves = [(distinct & half, old & half) for half in HALVES]
        known_by = [~np.isin(own, every[earlier_equals(every) > 0]) for every, own in halves]
        sure = self.distinctive & (known_by[0] | known_by[1])
        # Each round finds the training table once more, in case rows were added twice.
        while (more := _in_common(old, new[found < 0], sure)).max(initial=-1) >= 0:
            found[found < 0] = more
        # A row that is gone may have been edited, and then half of its columns still give it away.
        for half, is_known in zip(HALVES, known_by, strict=True):
            gone = np.setdiff1d(np.arange(len(old)), found)
            if 0 < len(gone) < len(old):
                more = _in_common(old[gone] & half, new[found < 0] & half, is_known[gone])
                found[found < 0] = np.where(more < 0, -1, gone[more])
        return found


def _in_overlap(old: Hashes, new: Hashes) -> Ints:
    """Positions in `old`, if one table starts within the other and they agree until either ends."""
    for outer, inner, sign in ((new, old, -1), (old, new, 1)):
        changes = np.flatnonzero(inner[1:] != inner[:-1])
        if len(changes) > _CHANGES:
            start = outer.tobytes().find(inner[: changes[_CHANGES]].tobytes()) // inner.itemsize
        else:
            start = 0 if np.array_equal(new[: len(old)], old) else -1
        places = np.arange(len(new)) + sign * start
        shared = (places >= 0) & (places < len(old))
        equal = shared & (new == old[places.clip(0, len(old) - 1)])
        if start >= 0 and equal.sum() >= _NEARLY_ALL * shared.sum():
            return np.where(equal, places, -1)
    return np.full(len(new), -1)


def _in_common(old: Hashes, new: Hashes, sure: Mask) -> Ints:
    """Positions in `old`. Unless one table lies within the other, only the `sure` rows are looked for."""
    numbered = (pd.Index(combined([each, earlier_equals(each).astype(np.uint64)])) for each in (old, new))
    found = next(numbered).get_indexer(next(numbered))
    shared = int((found >= 0).sum())
    chance = _chance_of_sharing(old, new, shared) if shared else 1
    if chance < _CHANCE**2 and shared >= _NEARLY_ALL * min(len(old), len(new)):
        return found
    found = np.where(sure[found] & (chance < _CHANCE), found, -1)
    # Where the shared rows have kept their order, those out of order must prove themselves in another round.
    offsets = pd.Series(found - np.arange(len(new)))[found >= 0]
    steady = offsets[(offsets.diff() == 0) | (offsets.diff(-1) == 0)].reindex(range(len(new)))
    if 2 * steady.count() <= len(offsets):
        return found
    places = (steady.ffill().fillna(0).to_numpy(int) + np.arange(len(new))).clip(0, len(old) - 1)
    return np.where((steady.ffill() == steady.bfill()) & (old[places] == new), places, -1)


def _chance_of_sharing(old: Hashes, new: Hashes, shared: int) -> float:
    """Chernoff's bound on the chance of this many pairs, if all rows were dealt to the tables at random."""
    from scipy.special import gammaln, logsumexp

    counts = pd.Series(np.concatenate([old, new])).value_counts()
    share, tilts = len(old) / (len(old) + len(new)), np.geomspace(1e-3, 30, 40)
    exponents = -tilts * shared
    for equal, how_many in zip(*np.unique(counts, return_counts=True), strict=True):
        ours = np.arange(equal + 1)
        ways = gammaln(equal + 1) - gammaln(ours + 1) - gammaln(equal - ours + 1)
        binomial = ways + ours * np.log(share) + (equal - ours) * np.log1p(-share)
        exponents += how_many * logsumexp(binomial + np.outer(tilts, np.minimum(ours, equal - ours)), axis=1)
    return float(np.exp(exponents.min()))
