"""Sampling a row's reasons until they are settled, with the work going where the doubt is."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.explain.walks import Rows, Tally, Turns

# A row is settled when the standard error of its contributions is this share of their length, and the order
# of the first few is beyond doubt, unless two of them are all but tied.
SETTLED_ERROR, _RANKED, _ERRORS_IN_A_GAP, _TIE = 0.04, 4, 3, 0.008
# A model this quick takes a turn from every reference row at once.
_QUICK_NANOSECONDS = 2e6


def settled(
    sets: Sequence[tuple[float, Turns]],
    known: Floats,
    rows: Rows,
    chosen: Ints,
    sides: Floats | None,
    budget: float,
) -> tuple[Floats, Floats]:
    """The `known` contributions plus those of the weighted sets, and the variance that is left in each.

    A row gets about `budget` nanoseconds at most.
    """
    weights = np.reshape([weight for weight, _ in sets], (-1, 1, 1, 1))
    tallies = [Tally(turns, rows, chosen) for _, turns in sets]
    costs = np.reshape([turns.nanoseconds for _, turns in sets], (-1, 1, 1)) * rows.differing
    most, references = np.array([turns.stops[-1] for _, turns in sets]), len(rows.frame) - rows.count
    needed = np.zeros(costs.shape)
    for stage in range(max(len(turns.stops) for _, turns in sets)):
        for tally, wished in zip(tallies, needed, strict=True):
            is_quick = tally.turns.nanoseconds * references * known.shape[1] < _QUICK_NANOSECONDS
            if stage < len(stops := np.r_[0, tally.turns.stops]) - 1:
                start, stop = stops[stage : stage + 2]
                is_due = start < (references if is_quick else 1)
                tally.take(start, stop, is_due | (wished > tally.taken + (stop - start) / 2))
        means, variances = np.swapaxes([each.estimate() for each in tallies], 0, 1)
        found, variances = known + (weights * means).sum(axis=0), weights**2 * variances
        needed = _needed_turns(found, variances, costs, sides, most, budget)
    taken = np.array([each.taken for each in tallies])[..., None]
    doubts = (variances / taken).sum(axis=0)

    # What the sets add up to is known, so the sampling's error goes back to where it came from.
    total = known.sum(axis=1)
    for weight, tally in zip(weights.ravel(), tallies, strict=True):
        own, usual = np.split(np.mean([each.scores for each in tally.walkers], axis=0), [rows.count])
        total += weight * np.take_along_axis(own - usual.mean(axis=0), chosen, 1)
    return adding_up(found, total, doubts + 1e-12 * np.square(found)), doubts


def pushes_of(contributions: Floats, sides: Floats | None) -> Floats:
    """Towards the predicted class, or for a number either way."""
    return np.abs(contributions) if sides is None else np.asarray(contributions * sides)


def _needed_turns(
    found: Floats, variances: Floats, costs: Floats, sides: Floats | None, most: Ints, budget: float
) -> Floats:
    """(sets, rows, columns): the cheapest numbers of turns that settle each row, by Neyman's allocation."""
    tiny, roots = np.finfo(float).tiny ** 0.5, np.sqrt(costs)[..., None]
    length = np.linalg.norm(found, axis=1, keepdims=True) + tiny
    deviations = np.sqrt(variances) / length
    effort = (deviations * roots).sum(axis=0)
    # These many turns would leave a variance of 1 in each column, or in the whole row.
    for_column = deviations / (roots + tiny) * effort
    for_row = deviations / (roots + tiny) * effort.sum(axis=1, keepdims=True)

    pushes = pushes_of(found, sides) / length
    order = np.argsort(-pushes, axis=1, kind="stable")
    ranked, last = np.take_along_axis(pushes, order, 1), min(_RANKED, found.shape[1])
    between = np.pad(-np.diff(ranked, axis=1), [(0, 0), (1, 1), (0, 0)], constant_values=np.inf)
    by_rank = np.minimum(between[:, :-1], between[:, 1:])
    by_rank[:, last:] = ranked[:, last - 1 : last] - ranked[:, last:]
    gaps = np.take_along_axis(by_rank, order.argsort(axis=1), 1).clip(_TIE)

    wished = np.maximum(for_row / SETTLED_ERROR**2, for_column * (_ERRORS_IN_A_GAP / gaps) ** 2).max(axis=3)
    wished = np.minimum(wished, most[:, None, None])
    # A column that is sampled without its neighbours needs the points on both sides, and costs more.
    affordable = np.minimum(budget / (1.25 * (wished * costs).sum(axis=(0, 2)) + tiny), 1)
    return np.asarray(wished * affordable[:, None])


def adding_up(contributions: Floats, total: Floats, shares: Floats) -> Floats:
    """With what they lack of the `total` shared out in these proportions."""
    shares = shares + ~shares.any(axis=1, keepdims=True)
    lacking = total[:, None] - contributions.sum(axis=1, keepdims=True)
    return np.asarray(contributions + lacking * (shares / shares.sum(axis=1, keepdims=True)))
