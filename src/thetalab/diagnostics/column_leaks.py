"""How well each column alone predicts the target, on rows that it did not learn from."""

import numpy as np

from thetalab.base.arrays import Floats, Mask

# With fewer errors than this to avoid, some column will avoid them all by luck.
_FEWEST_BLIND_ERRORS = 9


def neighbour_error_ratios(columns: Floats, unordered: Mask, targets: Floats, *, classes: bool) -> Floats:
    """For each column, the error of copying the nearest other row's target, over a random row's.

    So 0 is a leak and 1 says nothing. Of several targets, the best predicted one counts. In an
    unordered column only an equal value is near, so one with a new value in each row predicts nothing.
    """
    order = np.argsort(columns, axis=0, kind="stable")
    steps = np.diff(np.take_along_axis(columns, order, axis=0), axis=0, prepend=-np.inf, append=np.inf)
    before, after = steps[:-1], steps[1:]
    neighbours = np.where(before <= after, np.roll(order, 1, axis=0), np.roll(order, -1, axis=0))
    alone = unordered & (np.minimum(before, after) > 0)

    ratios = np.ones(columns.shape[1])
    for target in targets.T:
        _, level, counts = np.unique(target, return_inverse=True, return_counts=True)
        blind_error = 1 - np.square(counts / len(target)).sum()
        if blind_error * len(target) < _FEWEST_BLIND_ERRORS:
            continue
        if classes:
            errors = level[order] != level[neighbours]
        else:
            # On ranks, so that a few huge values neither hide a leak nor fake one.
            ranks = (counts.cumsum() - counts / 2)[level]
            errors, blind_error = np.square(ranks[order] - ranks[neighbours]), 2 * ranks.var()
        ratios = np.minimum(ratios, np.where(alone, 1, errors / blind_error).mean(axis=0))
    return ratios
