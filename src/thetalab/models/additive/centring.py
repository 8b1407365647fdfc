"""From boosted tables to readable ones: each averages 0, and a pair holds only what its curves cannot."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.additive.axes import totals
from thetalab.models.additive.regions import Side
from thetalab.models.additive.tables import AdditiveModel, Pair


def centred(
    model: AdditiveModel, sides: Sequence[Side], weights: Floats, negligible: Floats
) -> AdditiveModel:
    """It reuses the model's arrays. The weakest pairs go, while together their variance is `negligible`.

    `sides` are the training rows' on each axis, and their `weights` add up to 1.
    """
    entries, shares = [side.entries for side in sides], [curve.shares for curve in model.curves]
    sizes = np.array(
        [(_own_variance(pair, shares, entries, weights) / negligible).max() for pair in model.pairs]
    )
    order, intercept, kept = np.argsort(sizes), model.intercept.copy(), []
    for at, is_kept in zip(order, np.cumsum(sizes[order]) > 1, strict=True):
        pair = model.pairs[at]
        ends = [(pair.scores.swapaxes(0, end), pair.groups[end], pair.curves[end]) for end in range(2)]
        # A category that no training row had counts as the average one.
        for end, (scores, groups, curve) in enumerate(ends):
            scores[totals(groups, shares[curve]) == 0] = pair.margin(1 - end, shares)
        for end, (scores, groups, curve) in enumerate(ends):
            # Each table of a constrained column is monotone by itself, and would not be without its margin.
            if not (is_kept and sides[curve].sign):
                margin = pair.margin(end, shares)
                model.curves[curve].scores[:] += margin[groups]
                scores -= margin[:, None]
        mean = weights @ pair.scores[pair.places(entries)]
        intercept += mean
        pair.scores[:] -= mean
        for scores, groups, curve in ends:
            _make_monotone(scores[: groups[sides[curve].stretches - 1] + 1], sides[curve].sign)
        kept += [pair] * bool(is_kept)
    for (_, scores, own), side in zip(model.curves, sides, strict=True):
        intercept += own @ scores
        scores -= own @ scores
        scores[own == 0] = 0
        _make_monotone(scores[: side.stretches], side.sign)
    return AdditiveModel(intercept, model.curves, kept[::-1], model.output)


def _own_variance(pair: Pair, shares: list[Floats], entries: list[Ints], weights: Floats) -> Floats:
    """Over the training rows, of what is left without its two margins."""
    own = (pair.scores - pair.margin(0, shares)[:, None] - pair.margin(1, shares))[pair.places(entries)]
    variance: Floats = weights @ np.square(own - weights @ own)
    return variance


def _make_monotone(scores: Floats, sign: int) -> None:
    """The regions' signs have seen to this, but for rounding."""
    if sign:
        scores[:] = sign * np.maximum.accumulate(sign * scores, axis=0)
