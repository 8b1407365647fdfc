"""The units that are resampled or held out together."""

from __future__ import annotations

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.evaluation.tallies import Tally

RESAMPLES = 2000
# Independent rows can be pooled at random without changing the variance of their sum, and this many
# blocks estimate that variance to about 6%. So the bootstrap's cost does not grow with the rows.
_MOST_BLOCKS = 500


def deal(rows: int, groups: Ints | None, hands: int) -> Ints:
    """Deal the rows, or whole groups, at random into at most `hands` hands, numbered from 0.

    The deal depends on nothing but its arguments, so all runs on the same rows share it.
    A lone group says nothing about how groups differ, so its rows are dealt singly.
    """
    unit = np.arange(rows)
    if groups is not None and np.ptp(groups) > 0:
        unit = np.unique(groups, return_inverse=True)[1]
    shuffled: Ints = np.random.default_rng(0).permutation(unit.max() + 1)
    return shuffled[unit] % hands


def blocks_of(rows: int, groups: Ints | None) -> Ints:
    return deal(rows, groups, _MOST_BLOCKS)


def block_sums(tally: Tally, blocks: Ints) -> Floats:
    """(blocks, d). Weights of shape (RESAMPLES, blocks) times this are the sums of every resample."""
    return np.column_stack([np.bincount(blocks, column) for column in tally.rows.T]).astype(np.float64)
