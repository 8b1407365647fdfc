"""A request's rows as entries of its axes, and all that boosting does with them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.additive.axes import find_axes, totals
from thetalab.models.additive.boosting import Round, boost
from thetalab.models.additive.centring import centred
from thetalab.models.additive.pairs import coarser, ranked_pairs
from thetalab.models.additive.regions import Regions, Side
from thetalab.models.additive.tables import AdditiveModel, Curve, Pair
from thetalab.models.support.model import Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.stopping import watched_rows
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.objectives import find_loss
from thetalab.resampling import sample

Pairs = Sequence[tuple[int, int]]

# Tables are settled long before they have seen every row of a very long table.
_MOST_CELLS, _MOST_RANKING_ROWS = 20_000_000, 20_000
_MOST_PAIRED_AXES, _PAIR_BINS = 40, (8, 32)
# Pairs are left out that together could not change the loss by this share.
_NEGLIGIBLE = 0.001


class BinnedRows:
    """The rows to learn from, and after them any that the request holds out."""

    def __init__(self, request: FitRequest[Any], strength: float) -> None:
        n = request.examples.X.shape[1]
        most = _MOST_CELLS // (len(set(request.sources or range(n))) + _MOST_PAIRED_AXES)
        if len(rows := request.splitter.sample(most, request.spec.seed)) < len(request.examples):
            request = replace(
                request, examples=request.examples.take(rows), splitter=request.splitter.take(rows)
            )
        self.request, self.strength, examples = request, strength, request.examples
        self.output = Output.for_task(request.task, loss=request.spec.loss)
        self.loss = find_loss(self.output.loss)
        self.targets = ScaledTargets.of(request.task, examples, self.loss)
        held = (
            examples.take(slice(0)) if request.held_out is None else watched_rows(request, self.targets, 1)[1]
        )
        self.Y = np.vstack([self.targets.examples.Y, held.Y], dtype=np.float32)
        self.weights = np.append(len(examples) * examples.shares, np.zeros(len(held)))
        self.held_out_weights = np.append(np.zeros(len(examples)), held.shares)

        signs = np.zeros(n, int) if request.monotone is None else request.monotone
        own = self.weights[: len(examples)]
        self.axes = list(find_axes(examples.X, own, request.sources, signs, request.spec.bins))
        self.sides = [
            Side(
                np.append(*map(axis.entries, (examples.X, held.X))),
                axis.stretches,
                axis.size,
                signs[axis.feature],
            )
            for axis in self.axes
        ]
        self._curves_alone = Regions(len(self.Y), self.sides, [])
        self._coarse: dict[int, tuple[Side, Ints]] = {}

    def boost(self, pairs: Pairs, weights: Floats) -> Iterator[Round]:
        """The curves and these pairs, from the start."""
        sides = [(self._in_pairs(first)[0], self._in_pairs(second)[0]) for first, second in pairs]
        regions = Regions(len(self.Y), self.sides, sides) if pairs else self._curves_alone
        start, rate = self.targets.constant_scores, self.request.spec.learning_rate
        return boost(
            regions, self.loss, self.Y, weights[:, None].astype(np.float32), start, rate, self.strength
        )

    def ranked_pairs(self, curves: Round, weights: Floats) -> Pairs:
        """Of the axes whose curves vary most, by what the curves leave over in the rows that have weight."""
        rows = np.flatnonzero(weights)
        rows = rows[sample(len(rows), _MOST_RANKING_ROWS, self.request.spec.seed)]
        sides = [side._replace(entries=side.entries[rows]) for side in self.sides]
        spreads = [
            own[side.entries].var(axis=0).sum() for own, side in zip(curves.tables()[1:], sides, strict=True)
        ]
        leading = np.argsort(np.negative(spreads), kind="stable")[:_MOST_PAIRED_AXES].tolist()
        Z, Y, counts = curves.Z[rows], self.Y[rows], weights[rows, None].astype(np.float32)
        g, h = counts * self.loss.evaluate(Z, Y)[1], counts * self.loss.curvature(Z, Y)
        ranked = ranked_pairs([sides[at] for at in leading], g, h, self.strength)
        return [(leading[first], leading[second]) for first, second in ranked]

    def model(self, pairs: Pairs, last: Round) -> AdditiveModel:
        """The tables of this round, in the targets' own units."""
        factor, shares = self.targets.factor, self.weights / self.weights.sum()
        (intercept,), *tables = (factor * table for table in last.tables())
        curves = [
            Curve(axis, table, totals(side.entries, shares, side.size))
            for axis, side, table in zip(self.axes, self.sides, tables, strict=False)
        ]
        paired = [
            Pair((first, second), (self._in_pairs(first)[1], self._in_pairs(second)[1]), table)
            for (first, second), table in zip(pairs, tables[len(curves) :], strict=True)
        ]
        # A change of variance v in the scores adds about h · v / 2 to the loss.
        cost = np.abs(shares @ self.loss.evaluate(last.Z, self.Y)[0])
        variance = 2 * _NEGLIGIBLE * cost / (shares @ self.loss.curvature(last.Z, self.Y) + 1e-30)
        model = AdditiveModel(intercept + self.targets.offset, curves, paired, self.output)
        return centred(model, self.sides, shares, factor**2 * variance + 1e-300)

    def _in_pairs(self, axis: int) -> tuple[Side, Ints]:
        """More rows for each output bear a finer grid."""
        if axis not in self._coarse:
            most = int(np.clip(math.sqrt(len(self.request.examples) / self.Y.shape[1]), *_PAIR_BINS))
            self._coarse[axis] = coarser(self.sides[axis], self.weights, most)
        return self._coarse[axis]
