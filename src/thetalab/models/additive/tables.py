"""The hypothesis: z(x) = b + Σ over the axes of curve[x's entry] + Σ over the pairs of table[x's entries]."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.codec import stored, stored_as
from thetalab.models.additive.axes import Axis, totals
from thetalab.models.support.model import Model, Output


class Curve(NamedTuple):
    axis: Axis
    scores: Floats
    """(entries, k), averaging 0 over the training rows."""
    shares: Floats
    """Each entry's share of the training rows."""


@stored
class Pair(NamedTuple):
    curves: tuple[int, int]
    """The positions of the two curves whose axes it shares."""
    groups: tuple[Ints, Ints]
    """For each entry of those axes, its row or its column here. A pair is coarser than a curve."""
    scores: Floats
    """(rows, columns, k), averaging 0 over the training rows."""

    def places(self, entries: list[Ints]) -> tuple[Ints, Ints]:
        """Each example's row and column, from its entries on every axis."""
        return self.groups[0].take(entries[self.curves[0]]), self.groups[1].take(entries[self.curves[1]])

    def margin(self, end: int, shares: list[Floats]) -> Floats:
        """Each row's (0) or column's (1) average over the other side, by every axis's shares."""
        other = totals(self.groups[1 - end], shares[self.curves[1 - end]])
        return np.tensordot(other, self.scores, (0, 1 - end))


@dataclass(frozen=True)
class AdditiveModel(Model):
    intercept: Floats
    curves: list[Curve]
    pairs: list[Pair]
    output: Output

    def entries(self, X: Floats) -> list[Ints]:
        return [curve.axis.entries(X) for curve in self.curves]

    def scores(self, X: Floats) -> Floats:
        entries, Z = self.entries(X), np.tile(self.intercept, (len(X), 1))
        for curve, own in zip(self.curves, entries, strict=True):
            Z += curve.scores.take(own, axis=0)
        for pair in self.pairs:
            rows, columns = pair.places(entries)
            cells = np.multiply(rows, pair.scores.shape[1], dtype=np.intp) + columns
            Z += pair.scores.reshape(-1, Z.shape[1]).take(cells, axis=0)
        return Z

    def contributions(self, X: Floats, references: "Floats | None" = None) -> tuple[Ints, Floats]:
        """Each curve's feature, and its Shapley values (curves, m, k) among these rows or training's."""
        entries, shares = self.entries(X), [curve.shares for curve in self.curves]
        means = np.zeros((len(self.pairs), len(self.intercept)))
        if references is not None:
            usual, each = self.entries(references), np.full(len(references), 1 / len(references))
            shares = [totals(own, each, len(old)) for own, old in zip(usual, shares, strict=True)]
            means = np.array([each @ pair.scores[pair.places(usual)] for pair in self.pairs])
        values = np.zeros((len(self.curves), len(X), len(self.intercept)))
        for at, curve in enumerate(self.curves):
            values[at] = curve.scores[entries[at]] - shares[at] @ curve.scores
        for pair, mean in zip(self.pairs, means, strict=True):
            rows, columns = pair.places(entries)
            lead = pair.margin(0, shares)[rows] - pair.margin(1, shares)[columns]
            values[pair.curves[0]] += (pair.scores[rows, columns] - mean + lead) / 2
            values[pair.curves[1]] += (pair.scores[rows, columns] - mean - lead) / 2
        return np.array([curve.axis.feature for curve in self.curves], int), values


# A file that held a few small arrays for each of a thousand columns would be slow to open.
_JOINED = ("thresholds", "flags", "flag_levels", "scores", "shares")


def _packed(model: AdditiveModel) -> State:
    fields = [curve.axis._asdict() | curve._asdict() for curve in model.curves]
    joined = {name: np.concatenate([own[name] for own in fields] or [[]]) for name in _JOINED}
    lengths = {name: np.array([len(own[name]) for own in fields], int) for name in _JOINED}
    features = np.array([own["feature"] for own in fields], int)
    return vars(model) | {"curves": {"features": features, "joined": joined, "lengths": lengths}}


def _unpacked(intercept: Floats, curves: State, pairs: list[Pair], output: Output) -> AdditiveModel:
    parts = [np.split(curves["joined"][name], np.cumsum(curves["lengths"][name]))[:-1] for name in _JOINED]
    own = [
        Curve(Axis(int(feature), thresholds, flags, levels), scores, shares)
        for feature, thresholds, flags, levels, scores, shares in zip(curves["features"], *parts, strict=True)
    ]
    return AdditiveModel(intercept, own, pairs, output)


stored_as(AdditiveModel, _packed, _unpacked)
