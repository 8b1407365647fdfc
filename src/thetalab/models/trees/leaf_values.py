"""What a grown tree's leaves add to the score: Newton's step, drawn towards their parents' steps."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.trees.growing import Wave


def leaf_values(
    waves: Sequence[Wave], leaves: Ints, G: Floats, H: Floats, ridge: float, monotone: "Ints | None"
) -> Floats:
    """(leaves, k). From the root down, a node's value is (λ · its parent's − G) / (λ + H).

    Below a split on a `monotone` feature, each side keeps to its own side of the middle of the two values.
    """
    count = waves[-1].new.stop if waves else 1
    sums = np.array([[np.bincount(leaves, each, count) for each in both] for both in (G, H)]).T.copy()
    # From the leaves up, to have the sums of each split's two children.
    children = []
    for wave in reversed(waves):
        children.append(np.array([sums[wave.leaves], sums[wave.new]]))
        sums[wave.leaves] += sums[wave.new]
    values = np.zeros((count, len(G)))
    if not waves:
        return np.asarray(-sums[..., 0] / (ridge + sums[..., 1]))
    low, high = np.full_like(values, -np.inf), np.full_like(values, np.inf)
    for wave, own in zip(waves, reversed(children), strict=True):
        weights = ridge + own[..., 1]
        pair = (ridge * values[wave.leaves] - own[..., 0]) / weights
        if monotone is not None:
            signs = monotone[wave.columns, None]
            pair = np.where(signs * (pair[1] - pair[0]) < 0, np.average(pair, 0, weights), pair)
            pair = pair.clip(least := low[wave.leaves], most := high[wave.leaves])
            middle = pair.mean(axis=0)
            for side, above in ((wave.leaves, signs < 0), (wave.new, signs > 0)):
                low[side] = np.where(above, middle, least)
                high[side] = np.where(~above & (signs != 0), middle, most)
        values[wave.leaves], values[wave.new] = pair
    return values
