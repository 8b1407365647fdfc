"""Sharing predictions out among blocks, whole groups at a time, to resample them or to tune on the others."""

from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Ints, Mask


def units_of(rows: int, groups: "Ints | None") -> Ints:
    """Each row's group, numbered from 0.

    A lone group says nothing about how groups differ, so its rows count singly.
    """
    if groups is None or not np.ptp(groups):
        return np.arange(rows)
    return np.unique(groups, return_inverse=True)[1]


def assign_folds(rows: int, groups: "Ints | None", count: int) -> Ints:
    """Assign the rows, or whole groups, at random to at most `count` folds, numbered from 0.

    The result depends on nothing but its arguments, so all runs on the same rows share it.
    """
    unit = units_of(rows, groups)
    shuffled: Ints = np.random.default_rng(0).permutation(unit.max() + 1)
    return shuffled[unit] % count


def held_out_blocks(rows: int, groups: "Ints | None") -> Iterator[Mask]:
    """A fifth of the rows in turn, so that nothing is judged on the rows that it was tuned on."""
    folds = assign_folds(rows, groups, 5)
    return (folds == fold for fold in range(folds.max() + 1))
