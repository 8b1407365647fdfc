"""Boosting all the tables at once.

    cost       J = (1/m) Σ loss(z(x), y)
    gradient   g = ∂loss/∂z and h = ∂²loss/∂z² for each row. With their sums G and H over a region, measured
               against all other rows, Newton's step for it is −G / (H + λ), and its gain G² / (H + λ)

A round takes every region's step, weighted by its gain. That is much what bagging makes of many rounds that
each take the best alone: sharp where the rows show one threshold, and smooth where they favour none.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.models.additive.regions import Regions
from thetalab.objectives import Loss

_ROUNDS_PER_CURVATURE = 5
# λ = 1 weighs as much as this many average rows.
_ROWS_PER_LAMBDA = 4
# Momentum builds up slowly, since a noisy table is done within a few rounds.
_MOST_MOMENTUM, _MOMENTUM_ROUNDS = 0.9, 20
# Newton's step overshoots where a count is far above its prediction, or a probability is near 0.
_LARGEST_STEP = 2


class Round(NamedTuple):
    regions: Regions
    values: Floats
    """(regions, k)"""
    Z: Floats
    """The rows' scores."""

    def tables(self) -> list[Floats]:
        return self.regions.tables(self.values)


def boost(
    regions: Regions, loss: Loss, Y: Floats, weights: Floats, start: Floats, rate: float, strength: float
) -> Iterator[Round]:
    """The start, and then round after round. Y is (m, k) and the weights (m, 1), in float32."""
    signs, is_constrained = regions.signs, regions.signs.any()
    values = np.zeros((len(signs), Y.shape[1]), np.float32)
    values[0] = start
    Z = regions.scores(values)
    values_ahead, Z_ahead = values, Z
    for done in count():
        yield Round(regions, values, Z)
        g, h = weights * loss.evaluate(Z_ahead, Y)[1], weights * loss.curvature(Z_ahead, Y)
        if done % _ROUNDS_PER_CURVATURE == 0:
            H, squares = regions.sums(h, powers=2)
            ridge = strength * _ROWS_PER_LAMBDA * H[0] / (weights.sum() or 1) + 1e-6
            shares = H / (H[0] + 1e-20)
            inverse = 1 / (np.maximum(squares - H * shares, 0) + ridge)
        (G,) = regions.sums(g)
        shift = -rate * G[0] / (h.sum(axis=0) + ridge)
        G -= shares * G[0]
        move = -regions.priors * np.square(G * inverse) * G
        if is_constrained:
            move[(signs * move < 0) & (values == 0)] = 0
        move[0] = -_dots(move, shares)
        move /= np.abs(move).max(axis=0) + 1e-30

        change = regions.scores(move)
        length = -rate * _dots(g, change) / (_dots(h * change, change) + ridge * _dots(move, move) + 1e-20)
        length /= np.maximum(np.abs(length * change).max(axis=0) / _LARGEST_STEP, 1)
        moved, Z_moved = values_ahead + length * move, Z_ahead + length * change + shift
        moved[0] += shift
        if is_constrained:
            moved[signs * moved < 0] = 0
            Z_moved = regions.scores(moved)
        momentum = min(done / (done + _MOMENTUM_ROUNDS), _MOST_MOMENTUM)
        values_ahead, Z_ahead = moved + momentum * (moved - values), Z_moved + momentum * (Z_moved - Z)
        values, Z = moved, Z_moved


def _dots(first: Floats, second: Floats) -> Floats:
    """One for each output."""
    dots: Floats = np.einsum("ij,ij->j", first, second)
    return dots
