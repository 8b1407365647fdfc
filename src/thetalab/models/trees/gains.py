"""Which features quick trees gain on, for choosing among many."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.models.trees.binning import encode, find_thresholds
from thetalab.models.trees.growing import TreeGrower
from thetalab.models.trees.leaf_values import leaf_values
from thetalab.models.trees.sampling import ColumnSampler

_RATE, _DEPTH, _BINS, _RIDGE = 0.15, 4, 16, 10
_FEWEST_ROWS, _MOST_COLUMNS = 1500, 64


def split_gains(X: Floats, Y: Floats, weights: Floats, rounds: int) -> Floats:
    """For each feature, what its splits take off the squared error of the centred Y."""
    rng, n = np.random.default_rng(0), X.shape[1]
    codes, sampler = encode(X, find_thresholds(X)), ColumnSampler(n, min(n // 2 + 1, _MOST_COLUMNS), rng)
    grower = TreeGrower(
        _DEPTH, 1 << _DEPTH, _BINS, _RIDGE, 0.7, max(_FEWEST_ROWS, len(X) // 2), sampler, None, rng
    )
    residuals = (-Y.T / (Y.std() or 1)).astype(np.float32, order="C")
    H = np.tile(weights.astype(np.float32), (len(residuals), 1))
    for _ in range(rounds):
        waves, leaves = grower.grow(codes, H * residuals, H)
        residuals += _RATE * leaf_values(waves, leaves, H * residuals, H, _RIDGE, None).T.take(leaves, axis=1)
    return sampler.totals
