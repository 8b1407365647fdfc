"""From boosted tables to readable ones: each averages 0, and a pair holds only what its curves cannot."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.additive.axes import totals
from thetalab.models.additive.regions import Side
from thetalab.models.additive.tables import AdditiveModel, Curve, Pair


def centred(
    model: AdditiveModel, sides: Sequence[Side], weights: Floats, negligible: Floats
) -> AdditiveModel:
    """The weakest pairs go, as long as together they vary by less than is `negligible` for each output.

    `sides` are the training rows' on each axis, and their `weights` add up to 1.
    """
    entries, curves = [side.entries for side in sides], [curve.scores.copy() for curve in model.curves]
    intercept, pairs = model.intercept.copy(), []
    filled = [_with_unseen(pair, model.curves) for pair in model.pairs]
    sizes = np.array([_own_variance(pair, model.curves, entries, weights) for pair in filled])
    sizes = (sizes.reshape(-1, len(intercept)) / negligible).max(axis=1)
    order = np.argsort(sizes)
    for at, is_kept in zip(order, np.cumsum(sizes[order]) > 1, strict=True):
        pair, scores = filled[at], filled[at].scores.copy()
        for end, (curve, groups) in enumerate(zip(pair.curves, pair.groups, strict=True)):
            # Each table of a constrained column is monotone by itself, which its margin's loss would undo.
            if not (is_kept and sides[curve].sign):
                margin = _margin(scores, pair, model.curves, end)
                curves[curve] += margin[groups]
                scores -= np.expand_dims(margin, 1 - end)
        mean = weights @ scores[pair.places(entries)]
        intercept += mean
        scores -= mean
        for end, (curve, groups) in enumerate(zip(pair.curves, pair.groups, strict=True)):
            _make_monotone(
                scores.swapaxes(0, end)[: groups[sides[curve].stretches - 1] + 1], sides[curve].sign
            )
        pairs += [pair._replace(scores=scores)] * bool(is_kept)
    for curve, scores, side in zip(model.curves, curves, sides, strict=True):
        mean = curve.shares @ scores
        intercept += mean
        scores -= mean
        scores[curve.shares == 0] = 0
        _make_monotone(scores[: side.stretches], side.sign)
    own = [curve._replace(scores=scores) for curve, scores in zip(model.curves, curves, strict=True)]
    return AdditiveModel(intercept, own, pairs[::-1], model.output)


def _shares(pair: Pair, curves: Sequence[Curve], end: int) -> Floats:
    return totals(pair.groups[end], curves[pair.curves[end]].shares)


def _margin(scores: Floats, pair: Pair, curves: Sequence[Curve], end: int) -> Floats:
    """For each entry of one side, the average over the other side."""
    return np.tensordot(_shares(pair, curves, 1 - end), scores, (0, 1 - end))


def _with_unseen(pair: Pair, curves: Sequence[Curve]) -> Pair:
    """A category that no training row had counts as the average one."""
    scores = pair.scores.copy()
    for end in range(2):
        scores.swapaxes(0, end)[_shares(pair, curves, end) == 0] = _margin(scores, pair, curves, 1 - end)
    return pair._replace(scores=scores)


def _own_variance(pair: Pair, curves: Sequence[Curve], entries: list[Ints], weights: Floats) -> Floats:
    """Over the training rows, of what is left without its two margins."""
    first, second = (_margin(pair.scores, pair, curves, end) for end in range(2))
    own = (pair.scores - first[:, None] - second)[pair.places(entries)]
    variance: Floats = weights @ np.square(own - weights @ own)
    return variance


def _make_monotone(scores: Floats, sign: int) -> None:
    """The regions' signs have seen to this, but for rounding."""
    if sign:
        scores[:] = sign * np.maximum.accumulate(sign * scores, axis=0)
