"""Recognising the rows that a model was trained on, in whatever table they turn up later."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.data.dataset import Dataset
from thetalab.data.identity.copies import earlier_equals, expected_twins, telling_columns
from thetalab.data.identity.row_hashes import HALVES, Hashes, combined, row_hashes
from thetalab.data.names import find_name
from thetalab.data.target import Target

_UNMISTAKABLE = 0.001
_RUN = 24
_SIMULATIONS = 200
_SIMULATED_ROWS = 2_000


@stored
@dataclass(frozen=True, eq=False)
class TrainedRows:
    """A hash for each row of a training table, in its order, and which of the rows were trained on."""

    columns: tuple[str, ...]
    hashes: Hashes
    trained: Mask
    distinctive: Mask  # the rows that no fresh row would equal by chance

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, columns: Iterable[str] | None = None) -> Self:
        """Rows are known by their targets and by `columns`, such as those that a model reads, or all."""
        frame = dataset.frame if columns is None else dataset.frame[list(columns)]
        names = telling_columns(frame, dataset.formats)
        values = [*(frame[name] for name in names), *_target_columns(dataset.target, dataset.Y)]
        hashes = row_hashes(values)
        trained = np.isin(np.arange(len(hashes)), rows)
        return cls(tuple(names), hashes, trained, _distinctive(values, hashes, dataset.groups))

    def among(self, dataset: Dataset) -> Mask:
        """Which rows of a data set were trained on."""
        return self.among_labelled(dataset.frame, dataset.Y, dataset.target)

    def among_labelled(self, frame: pd.DataFrame, Y: Floats, target: Target) -> Mask:
        """The same for the rows that `read_labelled` gives."""
        names = [find_name(name, frame.columns, "recognising the model's rows") for name in self.columns]
        hashes = row_hashes([*(frame[name] for name in names), *_target_columns(target, Y)])
        found = np.isin(hashes, self.hashes[self.trained & self.distinctive])
        if _share_runs(self.hashes, hashes) or _overlap_beyond_chance(self.hashes, hashes):
            # Among rows that are equal by nature, the third here stands for the third there.
            found |= np.isin(_numbered(hashes), _numbered(self.hashes)[self.trained])
        return found | self._edited(hashes)

    def locate(self, frame: pd.DataFrame, Y: Floats, target: Target) -> Ints:
        """Each row's position in the training table, or -1. Equal rows are matched in their order."""
        names = [find_name(name, frame.columns, "recognising the model's rows") for name in self.columns]
        hashes = row_hashes([*(frame[name] for name in names), *_target_columns(target, Y)])
        return pd.Index(_numbered(self.hashes)).get_indexer(pd.Index(_numbered(hashes)))

    def _edited(self, hashes: Hashes) -> Mask:
        """The new rows that share half of their columns with a trained row which is no longer there."""
        edited = np.zeros(len(hashes), dtype=bool)
        gone, distinct = ~np.isin(self.hashes, hashes), pd.unique(self.hashes)
        for half in HALVES:
            if gone.mean() < 0.5 and len(pd.unique(distinct & half)) >= 0.98 * len(distinct):
                edited |= np.isin(hashes & half, self.hashes[gone & self.trained] & half)
        return edited & ~np.isin(hashes, self.hashes)


def _target_columns(target: Target, Y: Floats) -> "list[pd.Series[Any]]":
    """The targets as written, since the order of classes may change from table to table."""
    columns = map(pd.Series, target.decode(Y).values())
    return [each if target.task == "regression" else each.astype(str).astype("category") for each in columns]


def _distinctive(columns: "list[pd.Series[Any]]", hashes: Hashes, groups: "Ints | None") -> Mask:
    rows = np.arange(len(hashes))
    originals = rows[earlier_equals(hashes) == 0]
    rare = expected_twins(columns, originals, rows, until=np.full(len(rows), len(rows))) < _UNMISTAKABLE
    # Copies share a group, so equal rows in several groups are equal by nature.
    recur = pd.Series(rows if groups is None else groups).groupby(hashes).transform("nunique").to_numpy() > 1
    # Where many rare rows recur, columns depend on each other, and no row is as rare as it seems.
    are_rare_indeed = (rare & recur)[originals].sum() <= 0.02 * rare[originals].sum()
    return np.asarray(rare & ~recur & are_rare_indeed)


def _share_runs(old: Hashes, new: Hashes) -> bool:
    """Whether two tables have long runs of varied rows in common."""
    if min(len(old), len(new)) < _RUN:
        return False
    runs = []
    for hashes in (old, new):
        count = len(hashes) - _RUN + 1
        changes = np.convolve(hashes[1:] != hashes[:-1], np.ones(_RUN - 1), "valid")
        runs.append(combined(hashes[at : at + count] for at in range(_RUN))[changes >= _RUN / 3])
    return bool(np.isin(runs[0], runs[1]).sum() > 0.1 * min(len(old), len(new)))


def _overlap_beyond_chance(old: Hashes, new: Hashes) -> bool:
    """Whether two tables have far more rows in common than a fresh table of the same kind would."""
    scale, step = len(new) / len(old), np.uint64(len(pd.unique(old)) // _SIMULATED_ROWS + 1)
    counts, new_counts = (pd.Series(each[combined([each]) % step == 0]).value_counts() for each in (old, new))
    shared = np.minimum(counts, new_counts.reindex(counts.index, fill_value=0)).sum()
    # By Good and Turing, the rows seen twice tell how often those seen once will come again.
    once, twice = (counts == 1).sum(), (counts == 2).sum()
    rates = scale * np.where(counts == 1, min(1, 2 * (twice + 1) / max(once, 1)), counts)
    fresh = np.random.default_rng(0).poisson(rates, (_SIMULATIONS, len(rates)))
    by_chance = np.minimum(counts.to_numpy(), fresh).sum(axis=1)
    halfway = (by_chance.mean() + min(counts.sum(), new_counts.sum())) / 2
    return bool(shared > max(by_chance.max(), halfway))


def _numbered(hashes: Hashes) -> Hashes:
    return combined([hashes, earlier_equals(hashes).astype(np.uint64)])
