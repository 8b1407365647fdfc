"""The bootstrap, by blocks of rows that keep groups whole."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.evaluation.tallies import Tally
from thetalab.resampling.blocks import assign_folds

RESAMPLES = 2000
# Independent rows can be pooled at random without changing the variance of their sum, and this many
# blocks estimate that variance to about 6%. So the bootstrap's cost does not grow with the rows.
_MOST_BLOCKS = 500


def blocks_of(rows: int, groups: Ints | None) -> Ints:
    return assign_folds(rows, groups, _MOST_BLOCKS)


def block_sums(tally: Tally, blocks: Ints) -> Floats:
    """(blocks, d). Weights of shape (RESAMPLES, blocks) times this are the sums of every resample."""
    return np.column_stack([np.bincount(blocks, column) for column in tally.rows.T]).astype(np.float64)


def resampled_sums(tally: Tally, blocks: Ints) -> Floats:
    """(RESAMPLES, d). Any two tallies of the same rows get the same resamples."""
    sums = block_sums(tally, blocks)
    return _bayesian_weights(len(sums)) @ sums


def small_sample_factor(blocks: Ints) -> float:
    """How far the bootstrap understates a 95% margin: Student's t over z, times its bias in spread."""
    from scipy.special import ndtri, stdtrit  # It is slow to import, and most commands do without.

    n = max(int(blocks.max()) + 1, 2)
    return float(stdtrit(n - 1, 0.975) / ndtri(0.975)) * math.sqrt((n + 1) / (n - 1))


@lru_cache(maxsize=4)
def _bayesian_weights(blocks: int) -> Floats:
    """Rubin's Bayesian bootstrap. No weight is 0, so no resample loses a class."""
    return np.random.default_rng(1).standard_exponential((RESAMPLES, blocks))
