"""Target encodings of values that recur, alone and in combination, and how common each is.

With n rows whose centred targets sum to S, a combination's effect is S / (n + k). Empirical Bayes sets k.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.categories import UNSEEN, Categories
from thetalab.features.numbers import numbers_in
from thetalab.features.shared_frame import read_once
from thetalab.features.supervision import Supervision, mixed
from thetalab.features.target_encoding import prior_rows

_PIECES, _MOST_OUTPUTS, _MOST_PRIOR_ROWS = 16, 3, 20


@stored
@dataclass(frozen=True)
class Values:
    """The numbers that a column had in training, rising. A missing value counts as one, the last."""

    column: str
    names: Floats

    def ranks(self, frame: pd.DataFrame) -> Ints:
        distinct, codes = read_once(
            frame, (Values, self.column), lambda: _distinct(numbers_in(frame, [self.column])[:, 0])
        )
        return places_in(self.names, distinct).take(codes)

    @classmethod
    def count(cls, column: str, values: pd.Series) -> tuple[Self, Ints]:
        names, codes = _distinct(values.to_numpy(dtype=float))
        return cls(column, names), np.bincount(codes)


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    """The rising values, with infinity for a missing one, and each row's place among them."""
    values = np.where(np.isnan(values), np.inf, values)
    return (values, np.zeros(1, int)) if len(values) == 1 else np.unique(values, return_inverse=True)


def places_in(known: Floats | Ints, values: Floats | Ints) -> Ints:
    """Each value's place among the rising `known` ones, or UNSEEN."""
    places = known.searchsorted(values)
    return np.where(known.take(places, mode="clip") == values, places, UNSEEN)


def keys_of(columns: Sequence[int], ranks: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """A number for each row's combination of values in these columns."""
    keys = ranks[columns[0]] + 1
    for column in columns[1:]:
        keys = keys * (sizes[column] + 1) + (ranks[column] + 1)
    return keys


@dataclass(frozen=True)
class Tally:
    """The training rows' centred targets, to be added up by any keys."""

    Y: Floats
    weights: Floats
    pieces: Ints
    """The order in which the rows are met: whole groups at a time, or from the earliest."""
    units: Ints | None

    @classmethod
    def of(cls, supervision: Supervision) -> "Tally":
        splitter = supervision.splitter
        return cls(supervision.Y, supervision.weights, splitter.pieces(_PIECES), splitter.units).of_targets(
            supervision.Y
        )

    def of_targets(self, Y: Floats) -> "Tally":
        Y = mixed(Y, _MOST_OUTPUTS)
        return replace(self, Y=Y - np.average(Y, 0, self.weights))

    def take(self, rows: Ints) -> "Tally":
        units = None if self.units is None else self.units[rows]
        return Tally(self.Y[rows], self.weights[rows], self.pieces[rows], units)

    @cached_property
    def _summands(self) -> Floats:
        return np.vstack([self.Y.T * self.weights, self.weights])

    @cached_property
    def _by_piece(self) -> list[tuple[Ints, Floats]]:
        pieces = np.split(np.argsort(self.pieces, kind="stable"), np.cumsum(np.bincount(self.pieces))[:-1])
        return [(rows, self._summands[:, rows]) for rows in pieces]

    def _totals(self, codes: Ints) -> Floats:
        return np.array([np.bincount(codes, each) for each in self._summands], float)

    def table(self, codes: Ints) -> Floats:
        """(outputs + 1, codes): each code's effects, and the logarithm of its count."""
        totals = self._totals(codes)
        return np.vstack([self._effects(totals, totals), np.log1p(totals[-1])])

    def in_order(self, codes: Ints) -> Floats:
        """The same for each row, with effects from the pieces before its own, and a count of the other rows.

        Taken from all the other pieces, the effects within a category would differ by the very targets that
        were left out, and trees would read those back.
        """
        totals, earlier = self._totals(codes), np.empty_like(self._summands)
        for running, before, at in zip(np.zeros_like(totals), earlier, range(len(totals)), strict=True):
            for rows, summands in self._by_piece:
                own = codes.take(rows)
                before[rows] = running.take(own)
                np.add.at(running, own, summands[at])
        own_weights = self.weights
        if self.units is not None:
            cells = pd.factorize(codes * (self.units.max() + 1) + self.units)[0]
            own_weights = np.bincount(cells, self.weights).astype(float)[cells]
        counts = np.abs(totals[-1].take(codes) - own_weights)
        return np.vstack([self._effects(earlier, totals), np.log1p(counts)])

    def explained(self, codes: Ints) -> float:
        """How well the other rows of a code predict a row's target, as a correlation would say."""
        totals, cells = self._totals(codes), codes * _PIECES + self.pieces
        own = np.array([np.bincount(cells, each).take(cells) for each in self._summands])
        effects = self._effects(totals.take(codes, axis=1) - own, totals)
        return float(
            np.vdot(effects, self._summands[:-1])
            / math.sqrt(np.vdot(effects * self.weights, effects) + 1e-300)
        )

    @cached_property
    def _squares(self) -> Floats:
        return self.weights @ self.Y**2

    def _effects(self, sums: Floats, totals: Floats) -> Floats:
        priors = [
            prior_rows(totals[-1], *each, len(self.Y)) for each in zip(totals, self._squares, strict=False)
        ]
        # With less than a row of doubt, one row would speak as surely as many.
        return np.asarray(sums[:-1] / (sums[-1] + np.clip(priors, 1, _MOST_PRIOR_ROWS)[:, None]))


@stored
@dataclass(frozen=True)
class Combination:
    columns: tuple[int, ...]
    """Places among the encoder's columns."""
    kept: Ints
    """Which of the effects and the count are features. The count is -1."""
    keys: Ints
    table: Floats
    """(kept, keys). A combination that training never saw has 0 for each."""

    def features(self, keys: Ints) -> Floats:
        """(kept, rows)."""
        # A search is several times quicker for rising keys.
        order, places = keys.argsort(), np.empty(len(keys), np.intp)
        places[order] = places_in(self.keys, keys.take(order))
        return self._with_unseen.take(places, axis=1)

    @cached_property
    def _with_unseen(self) -> Floats:
        return np.concatenate([self.table, np.zeros_like(self.table[:, :1])], axis=1)


@stored
@dataclass(frozen=True)
class CombinationEncoder(Encoder):
    columns: list[Categories | Values]
    combinations: list[Combination]

    SUPERVISED = GENERATED = True

    @classmethod
    def fit(
        cls,
        columns: Sequence[Categories | Values],
        ranks: Sequence[Ints],
        kept: dict[tuple[int, ...], list[int]],
        tally: Tally,
    ) -> Self:
        used = sorted({column for own in kept for column in own})
        sizes, combinations = [len(each.names) for each in columns], []
        for own, features in kept.items():
            codes, keys = pd.factorize(keys_of(own, ranks, sizes), sort=True)
            table = tally.table(codes)[features].astype(np.float32)
            small_keys = keys.astype(np.uint32) if keys[-1] < 2**32 else keys
            combinations.append(
                Combination(tuple(map(used.index, own)), np.array(features), small_keys, table)
            )
        return cls([columns[at] for at in used], combinations)

    def _keys(self, frame: pd.DataFrame) -> list[Ints]:
        ranks, sizes = (
            [each.ranks(frame) for each in self.columns],
            [len(each.names) for each in self.columns],
        )
        return [keys_of(each.columns, ranks, sizes) for each in self.combinations]

    def encode(self, frame: pd.DataFrame) -> Block:
        features = [
            each.features(keys) for each, keys in zip(self.combinations, self._keys(frame), strict=True)
        ]
        return Block(np.concatenate(features, dtype=float).T)

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        tally, pairs = Tally.of(supervision), zip(self.combinations, self._keys(frame), strict=True)
        return Block(np.vstack([tally.in_order(pd.factorize(keys)[0])[each.kept] for each, keys in pairs]).T)

    def quantity_features(self) -> list[Feature]:
        features = []
        for each in self.combinations:
            names = tuple(self.columns[at].column for at in each.columns)
            for kept in each.kept.tolist():
                what = "count" if kept < 0 else "mean target" + f" {kept + 1}" * (kept > 0)
                features.append(Feature(f"{' & '.join(names)}: {what}", names))
        return features
