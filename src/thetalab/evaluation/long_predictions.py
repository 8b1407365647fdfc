"""Predictions that are too many to hold, scored piece by piece.

Every metric is a function of sums, so those are exact. Only a ranking needs the rows in order: it counts them
at and between some drawn probabilities, which is exact as long as every positive row's is among those.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.identity.row_hashes import combined
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import (
    MOST_BLOCKS,
    PSEUDO_VALUES,
    Blocks,
    Extent,
    Tally,
    by_class,
    ranking_tally,
    unweighted_tally,
)
from thetalab.resampling import RunningSample

# So many probabilities are drawn from the positive rows, and as many from all. Several labels share them.
MOST_LEVELS, _FEWEST_LEVELS = 2**16, 2**10
_UNITS_COUNTED = 1024


class _Whole(NamedTuple):
    extent: Extent
    mean_weight: float
    positives: Floats
    units: float
    """The number of groups, which is estimated if they are many. It is 0 if rows are independent."""
    are_finite: bool


class LongPredictions:
    """It answers as `Predictions` does. Each piece's `groups` are numbered as in all the other pieces."""

    def __init__(self, pieces: Callable[[], Iterator[Predictions]]) -> None:
        self._pieces, self._blocks = pieces, dict[Metric, Blocks | None]()
        first = next(pieces())
        self.task, self.deviance, self.metrics = first.task, first.deviance, first.metrics
        self.is_weighted = first.is_weighted

    @property
    def count(self) -> int:
        return self._whole.extent.rows

    @property
    def lowest_target(self) -> float:
        return float(self._whole.extent.lowest.min())

    @property
    def cost(self) -> float:
        total = self.total(lambda piece: piece.cost * _weights(piece).sum())
        return float(total / (self._whole.mean_weight * self.count))

    def total(self, of: Callable[[Predictions], Any]) -> Any:
        return sum(map(of, self._pieces()))

    def mapped(self, change: Callable[[Predictions], Predictions]) -> "LongPredictions":
        return LongPredictions(lambda: map(change, self._pieces()))

    def score(self, metric: Metric) -> float:
        return blocks.tally.score() if (blocks := self.blocks(metric)) else math.nan

    def scores(self) -> dict[str, float]:
        found = {metric: self.score(metric) for metric in self.metrics}
        return {metric: value for metric, value in found.items() if math.isfinite(value)}

    def blocks(self, metric: Metric) -> Blocks | None:
        if metric not in self._blocks:
            self._blocks[metric] = self._summed(metric) if self.count and self._whole.are_finite else None
        return self._blocks[metric]

    @cached_property
    def pooled(self) -> Predictions:
        first = next(self._pieces())
        names = [
            name for name in ("Y", "outputs", "decisions", "exposure") if getattr(first, name) is not None
        ]

        def sums(piece: Predictions) -> Floats:
            columns = np.column_stack([*(getattr(piece, name) for name in names), np.ones(piece.count)])
            blocks, weights = self._block_of_each(piece), _weights(piece)
            return np.column_stack([np.bincount(blocks, weights * each, MOST_BLOCKS) for each in columns.T])

        totals = self.total(sums)
        totals = totals[totals[:, -1] > 0]
        ends = np.cumsum([getattr(first, name).shape[1] for name in names])
        means: dict[str, Any] = dict(zip(names, np.hsplit(totals / totals[:, -1:], ends), strict=False))
        return replace(first, rows=np.arange(len(totals)), groups=None, weights=totals[:, -1], **means)

    @cached_property
    def ranked(self) -> Predictions:
        """Of two classes, a negative and a positive row for each level, weighted by the rows there."""
        ((edges, weights),) = self._levels
        probabilities = np.tile(np.interp(np.arange(weights.shape[1]) / 2, range(len(edges)), edges), 2)[
            :, None
        ]
        Y = np.repeat([0.0, 1.0], weights.shape[1])[:, None]
        return Predictions("binary", np.arange(len(Y)), Y, probabilities, Y, weights=weights.ravel())

    @cached_property
    def _whole(self) -> _Whole:
        count, mass, total, are_finite = 0, 0.0, np.zeros(1), True
        lowest, highest, in_play = np.array(np.inf), np.array(-np.inf), np.array(False)
        smallest = np.empty(0, np.uint64)
        for piece in self._pieces():
            count, mass, total = (
                count + piece.count,
                mass + _weights(piece).sum(),
                total + piece.Y.sum(axis=0),
            )
            lowest = np.minimum(lowest, piece.Y.min(axis=0, initial=np.inf))
            highest = np.maximum(highest, piece.Y.max(axis=0, initial=-np.inf))
            in_play = in_play | (by_class(self.task, piece.Y) | by_class(self.task, piece.decisions)).any(
                axis=0
            )
            are_finite &= bool(np.isfinite(piece.outputs).all())
            if piece.groups is not None:
                hashes = _hashes(piece.groups)
                hashes = hashes[hashes < smallest[-1]] if len(smallest) == _UNITS_COUNTED else hashes
                smallest = np.sort(pd.unique(np.r_[smallest, hashes]))[:_UNITS_COUNTED]
        # The more different hashes there are, the smaller the first thousand of them.
        units = len(smallest) * (2.0**64 / smallest[-1] if len(smallest) == _UNITS_COUNTED else 1)
        extent = Extent(count, lowest, total / max(count, 1), highest, in_play)
        return _Whole(extent, mass / max(count, 1), total, min(units, count), are_finite)

    def _block_of_each(self, piece: Predictions, *, singly: bool = False) -> Ints:
        """A lone group says nothing about how groups differ, so its rows count singly."""
        units = piece.rows if singly or piece.groups is None or self._whole.units < 2 else piece.groups
        return np.asarray(_hashes(units) % np.uint64(MOST_BLOCKS), int)

    def _summed(self, metric: Metric) -> Blocks | None:
        whole, tally_of, found, by_row = self._whole, self._tally_of(metric), None, np.zeros(1)
        filled = np.zeros(MOST_BLOCKS, bool)
        for piece in filter(lambda each: each.count, self._pieces()):
            if (own := tally_of(piece)) is None:
                return None
            if self.is_weighted:
                own = replace(own, rows=own.rows * (_weights(piece) / whole.mean_weight)[:, None])
            if whole.units:
                by_row = by_row + own.block_sums(self._block_of_each(piece, singly=True), MOST_BLOCKS)
            filled[blocks := self._block_of_each(piece)] = True
            own = replace(own, rows=own.block_sums(blocks, MOST_BLOCKS))
            found = own if found is None else found.and_also(own)
        assert found
        sums = np.asarray(found.rows[filled], float)
        return Blocks(found, sums, by_row, self.count / whole.units) if whole.units else Blocks(found, sums)

    def _tally_of(self, metric: Metric) -> Callable[[Predictions], Tally | None]:
        extent = self._whole.extent
        if metric not in PSEUDO_VALUES:
            return lambda each: unweighted_tally(
                metric, self.task, each.Y, each.outputs, each.decisions, extent
            )
        if not len(labels := np.flatnonzero(extent.highest > extent.lowest).tolist()):
            return lambda each: None
        tables, scores, shares = {}, [], []
        for label in labels:
            weights = self._levels[label][1]
            truth, levels = np.indices(weights.shape).reshape(2, -1)
            values = PSEUDO_VALUES[metric](truth == 1, 1.0 * levels, weights.ravel())
            tables[label] = values.reshape(weights.shape)
            scores.append(np.average(values, weights=weights.ravel()))
            shares.append(weights[1].sum() / weights.sum())

        def of(piece: Predictions) -> Tally:
            values = [own[_cells(piece, label, self._levels[label][0])] for label, own in tables.items()]
            return ranking_tally(np.mean(values, axis=0), np.mean(scores, keepdims=True), np.array(shares))

        return of

    @cached_property
    def _levels(self) -> list[tuple[Floats, Floats]]:
        """For each label, the drawn probabilities, and the weights of both sides at and between them."""
        most = max(MOST_LEVELS // len(self._whole.positives), _FEWEST_LEVELS)
        of_all, drawn = (
            RunningSample(self.count, most),
            [[np.array([0.0, 1.0])] for _ in self._whole.positives],
        )
        of_positives = [RunningSample(int(count), most) for count in self._whole.positives]
        for piece in self._pieces():
            some = of_all.among_next(piece.count)
            for label, own in enumerate(piece.outputs.T):
                positive = own[piece.Y[:, label] == 1]
                drawn[label] += [own[some], positive[of_positives[label].among_next(len(positive))]]
        edges = [np.unique(np.concatenate(each)) for each in drawn]
        weights = [np.zeros((2, 2 * len(each) - 1)) for each in edges]
        for piece in self._pieces():
            for label, own in enumerate(weights):
                np.add.at(own, _cells(piece, label, edges[label]), _weights(piece))
        return list(zip(edges, weights, strict=True))


AnyPredictions: TypeAlias = Predictions | LongPredictions


def _cells(piece: Predictions, label: int, edges: Floats) -> tuple[Ints, Ints]:
    """Each row's side, and its level: even at an edge, and odd between two."""
    probabilities = piece.outputs[:, label].clip(0, 1)
    places = edges.searchsorted(probabilities)
    return piece.Y[:, label].astype(int), 2 * places - (edges[places] != probabilities)


def _weights(piece: Predictions) -> Floats:
    return np.ones(piece.count) if piece.weights is None else piece.weights


def _hashes(numbers: Ints) -> np.ndarray[Any, Any]:
    return combined([numbers.astype(np.uint64)])
