"""Sampled Shapley values of an average of fold models.

A walk starts at a reference row and takes over the row's cells one by one, and each column is credited with
the change at its step. A turn is a walk and its reverse for each fold, from different reference rows. After a
turn from every reference row, the mean is exact wherever columns act at most in pairs.

Most of the spread among turns comes from where they start. So a typical row takes every turn, once and for
all, and its error on the turns that a row has taken is a control variate for that row's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.explain.hybrid_rows import Mixer
from thetalab.explain.references import explained_scores, followed_by, typical_row
from thetalab.explain.work import nanoseconds_per_row
from thetalab.objectives import row_blocks
from thetalab.predictor import Predictor

# After this many walks and their reverses, over all folds, the sampling may stop.
_STOPS = np.array([10, 15, 20, 30, 50, 70, 100, 140, 200, 300, 400, 500])
_CELLS_AT_ONCE = 1_000_000


class Rows:
    """Rows to explain, followed by the reference rows."""

    def __init__(self, frame: pd.DataFrame, references: pd.DataFrame) -> None:
        self.count, self.frame = len(frame), followed_by(frame, references)
        codes = [pd.factorize(column)[0] for _, column in self.frame.items()]
        self.codes = np.array(codes, np.int32).reshape(-1, len(self.frame)).T.copy()

    @property
    def differing(self) -> Floats:
        """(rows, columns): the share of the reference rows that hold another value."""
        own, references = np.split(self.codes, [self.count])
        return np.asarray(sum(own != each for each in references) / len(references))


class Part(NamedTuple):
    """A model's score, less some multiples of other models' scores whose Shapley values are known."""

    predictor: Predictor
    controls: Sequence[tuple[float, Predictor]] = ()

    @property
    def terms(self) -> list[tuple[float, Predictor]]:
        return [(1, self.predictor), *((-slope, each) for slope, each in self.controls)]


class Walker:
    """One part on some rows. `chosen` has the outputs to explain for each of them."""

    def __init__(self, part: Part, rows: Rows, chosen: Ints) -> None:
        self._task, self._rows, self._chosen = part.predictor.target.task, rows, chosen
        self._mixers = [(factor, Mixer(each, rows.frame)) for factor, each in part.terms]
        every = np.arange(len(rows.frame))
        (self.scores,) = self._scores(every, every, np.zeros((1, rows.frame.shape[1]), bool))

    def _scores(self, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        outputs = ((factor, mixer.outputs(rows, donors, patterns)) for factor, mixer in self._mixers)
        return np.asarray(sum(factor * explained_scores(self._task, own) for factor, own in outputs))

    def credits(self, rows: Ints, starts: Ints, orders: Ints, wanted: Mask) -> Floats:
        """(walks, columns, chosen): the mean of each walk and its reverse, for its `wanted` columns.

        Only the points before and after those columns are predicted, and equal cells make no step.
        """
        starts, walks, chosen = starts + self._rows.count, np.arange(len(rows)), self._chosen[rows]
        differs = self._rows.codes[rows] != self._rows.codes[starts]
        steps = np.empty(differs.shape, np.int32)
        np.put_along_axis(steps, orders, np.take_along_axis(differs, orders, 1).cumsum(axis=1), 1)
        walk, column = np.nonzero(differs & wanted)
        after, last = steps[walk, column], differs.sum(axis=1)
        needed = np.zeros((len(rows), differs.shape[1] + 1), bool)
        needed[walk, after] = needed[walk, after - 1] = True
        needed[:, 0] = needed[walks, last] = False

        # At each point the reverse has the other columns, so one difference serves both.
        leads = np.zeros((*needed.shape, chosen.shape[1]))
        whole = np.take_along_axis(self.scores[rows] - self.scores[starts], chosen, 1)
        leads[:, 0], leads[walks, last] = -whole, whole
        points = np.argwhere(needed)
        for some in row_blocks(len(points), differs.shape[1] + self.scores.shape[1], _CELLS_AT_ONCE):
            own, step = points[some].T
            to_come = steps[own] > step[:, None]
            there, back = self._scores(rows[own], starts[own], np.array([to_come, ~to_come]))
            leads[own, step] = np.take_along_axis(there - back, chosen[own], 1)
        credits = np.zeros((*differs.shape, chosen.shape[1]))
        credits[walk, column] = (leads[walk, after] - leads[walk, after - 1]) / 2
        return credits


class Turns:
    """The walks of some folds. Every row takes the same ones, so that no row's reasons depend on another."""

    def __init__(self, parts: Sequence[Part], references: pd.DataFrame, seed: int, budget: float) -> None:
        """The typical row's work is kept within `budget`, except that it starts from every reference row."""
        self.parts, (count, width), folds = parts, references.shape, len(parts)
        self.nanoseconds = 2 * sum(nanoseconds_per_row(each) for part in parts for _, each in part.terms)
        """What one column's step costs in a turn."""
        stops = np.ceil(_STOPS / folds).astype(int).clip(2)
        stops = np.where(stops > count, -(-stops // count) * count, stops)
        once = max(math.ceil(count / folds), stops[0])
        turns = int(np.clip(budget / self.nanoseconds / max(1, width) // once * once, once, stops[-1]))
        self.stops = np.unique(np.r_[stops, count, turns].clip(stops[0], turns))
        """After how many turns the sampling may stop."""

        # Each fold goes through all the reference rows, and begins where the one before will be later.
        places = (np.arange(turns) + np.arange(folds)[:, None] * count // folds) % count
        self.starts = _balanced_order(parts[0], references)[places]
        self.orders = np.random.default_rng(seed).random((folds, turns, width)).argsort(axis=2)
        found = np.array(
            [
                _typical_credits(*each, references)
                for each in zip(parts, self.starts, self.orders, strict=True)
            ]
        )
        self.errors = found - found.mean(axis=1, keepdims=True)
        """(folds, turns, columns, outputs): the typical row's credits, less their mean."""
        self.spread = np.square(self.errors).mean(axis=(0, 1))


def _typical_credits(part: Part, starts: Ints, orders: Ints, references: pd.DataFrame) -> Floats:
    walker = Walker(
        part, Rows(typical_row(references), references), np.arange(len(part.predictor.target.labels))[None]
    )
    return walker.credits(np.zeros(len(starts), int), starts, orders, np.ones(orders.shape, bool))


def _balanced_order(part: Part, references: pd.DataFrame) -> Ints:
    """The reference rows in an order in which any run of them has about the credits of them all."""
    count, width = references.shape
    credits = _typical_credits(part, np.arange(count), np.tile(np.arange(width), (count, 1)), references)
    credits = (credits - credits.mean(axis=0)).reshape(count, -1)
    products, order = credits @ credits.T, list[int]()
    # How much each row would add to the squared length of the running sum. Rounding must not decide a tie.
    products = (products / (products.max() or 1)).round(9)
    growth = products.diagonal().copy()
    for _ in range(count):
        order.append(best := int(growth.argmin()))
        growth += 2 * products[best]
        growth[best] = np.inf
    return np.array(order)


class Tally:
    """What the turns have given for some rows so far. Each column of each row takes as many as it needs."""

    def __init__(self, turns: Turns, rows: Rows, chosen: Ints) -> None:
        self.turns, self._chosen = turns, chosen
        self.walkers = [Walker(part, rows, chosen) for part in turns.parts]
        self.taken = np.zeros((rows.count, rows.frame.shape[1]), int)
        # Each fold's sums of e, d, ee, ed and dd: e is the typical row's error, and d the credit less e.
        self._sums = np.zeros((5, len(turns.parts), *self.taken.shape, chosen.shape[1]))

    def take(self, start: int, stop: int, wanted: Mask) -> None:
        turns, rows = self.turns, np.flatnonzero(wanted.any(axis=1))
        self.taken += (stop - start) * wanted
        for some in row_blocks(len(rows), (stop - start) * self._sums[0, 0, 0].size, _CELLS_AT_ONCE):
            own = rows[some]
            row, turn = own.repeat(stop - start), np.tile(np.arange(start, stop), len(own))
            for fold, walker in enumerate(self.walkers):
                credits = walker.credits(row, turns.starts[fold, turn], turns.orders[fold, turn], wanted[row])
                e = turns.errors[fold].swapaxes(1, 2)[turn[:, None], self._chosen[row]].swapaxes(1, 2)
                e = (e * wanted[row, :, None]).reshape(len(own), stop - start, *e.shape[1:])
                d = credits.reshape(e.shape) - e
                self._sums[:, fold, own] += [each.sum(axis=1) for each in (e, d, e * e, e * d, d * d)]

    def estimate(self) -> tuple[Floats, Floats]:
        """(rows, columns, chosen): the contributions, and the variance that one turn alone would have."""
        e, d, ee, ed, dd = self._sums
        n, folds = self.taken[:, :, None], len(e)
        ee, ed, dd = ((both - a * b / n).sum(axis=0) for both, a, b in ((ee, e, e), (ed, e, d), (dd, d, d)))
        # A row may answer to a start more strongly than the typical one, which few turns show poorly.
        doubt = 2 * self.turns.spread.T[self._chosen].swapaxes(1, 2) + np.finfo(float).tiny
        slope = ed / (np.maximum(ee, 0) + doubt)
        left = np.maximum(dd - 2 * slope * ed + slope**2 * ee, 0)
        return (d - slope * e).mean(axis=0) / n, left / np.maximum(folds * (n - 1) - 1, 1) / folds
