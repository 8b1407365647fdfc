"""The units that are resampled or held out together, and the bootstrap's weights on them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from thetalab.arrays import Floats, Ints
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


def resampled_sums(tally: Tally, blocks: Ints) -> Floats:
    """(RESAMPLES, d) sums under the Bayesian bootstrap, which reweights blocks and never loses a class."""
    block_sums = np.column_stack([np.bincount(blocks, column) for column in tally.rows.T])
    return _weights(len(block_sums)) @ block_sums


def small_sample_factor(blocks: Ints) -> float:
    """How far the bootstrap understates a 95% margin: Student's t over z, times its bias in spread."""
    n = max(int(blocks.max()) + 1, 2)
    t_over_z = 1 + 1.25 / (n - 1.77)  # within 7% at n = 3, and 1% from n = 6
    return float(t_over_z * np.sqrt((n + 1) / (n - 1)))


@lru_cache(maxsize=4)
def _weights(blocks: int) -> Floats:
    return np.random.default_rng(1).standard_exponential((RESAMPLES, blocks))
