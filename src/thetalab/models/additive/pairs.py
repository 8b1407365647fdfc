"""Which pairs of axes are worth a table: those whose corners best explain what the curves leave over."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.additive.axes import even_cuts, totals
from thetalab.models.additive.regions import Side

_SEARCH_BINS, _MOST_GRADIENTS = 8, 4


def coarser(side: Side, weights: Floats, most: int) -> tuple[Side, Ints]:
    """The side with about `most` entries, and each old entry's new one. The rarest flags share theirs."""
    own = totals(side.entries, weights, side.size)
    cuts = even_cuts(own[: side.stretches], most)
    ranks = np.argsort(np.argsort(-own[side.stretches :], kind="stable"))
    stretches = np.searchsorted(cuts, np.arange(side.stretches), "right")
    flags = len(cuts) + 1 + np.minimum(ranks, most // 4 if len(cuts) else most - 1)
    groups = np.concatenate([stretches, flags])
    return Side(groups[side.entries], len(cuts) + 1, int(groups.max()) + 1, side.sign), groups


def ranked_pairs(sides: Sequence[Side], g: Floats, h: Floats, ridge: float) -> list[tuple[int, int]]:
    """Every pair, by the most that four corners gain over their two halves. g and h are weighted, (m, k)."""
    if len(sides) < 2:
        return []
    halves = [_halves(coarser(side, h.sum(axis=1), _SEARCH_BINS)[0]) for side in sides]
    A, starts = np.hstack(halves), np.cumsum([0, *(each.shape[1] for each in halves[:-1])])
    if g.shape[1] > _MOST_GRADIENTS:  # The main directions of many outputs rank the pairs nearly as well.
        g = g @ np.linalg.eigh(g.T @ g)[1][:, -_MOST_GRADIENTS:]

    def sums(by_row: Floats) -> tuple[Floats, Floats]:
        """Over each half and its complement, and over the four corners of each two."""
        both, half, whole = (A * by_row[:, None]).T @ A, by_row @ A, by_row.sum()
        rest = whole - half[:, None] - half + both
        return np.array([half, whole - half]), np.array([both, half[:, None] - both, half - both, rest])

    gains = np.zeros((A.shape[1],) * 2)
    half_curvatures, corner_curvatures = (np.maximum(each, 0) + ridge for each in sums(h.mean(axis=1)))
    for of_halves, of_corners in map(sums, g.T):
        alone = (of_halves**2 / half_curvatures).sum(axis=0)
        gains += (of_corners**2 / corner_curvatures).sum(axis=0) - alone[:, None] - alone
    best = np.maximum.reduceat(np.maximum.reduceat(gains, starts, axis=0), starts, axis=1)
    firsts, seconds = np.triu_indices(len(sides), 1)
    return [(firsts[at], seconds[at]) for at in np.argsort(-best[firsts, seconds], kind="stable")]


def _halves(side: Side) -> Floats:
    """A 0/1 column for each entry: the rows up to that stretch, or those with that flag."""
    patterns = np.eye(side.size, dtype=np.float32)
    patterns[: side.stretches, : side.stretches] = np.tri(side.stretches).T
    return patterns[side.entries]
