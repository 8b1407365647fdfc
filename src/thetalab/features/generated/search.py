"""Choosing the generated features, on the training rows alone.

Each candidate is first scored alone, by how much it explains of what simple models leave. Quick trees are
then fitted to the best beside the plain features, and those on which they gain most are kept.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.features.blocks import Encoder
from thetalab.features.categories import Categories
from thetalab.features.encoding import Encoding
from thetalab.features.generated.arithmetic import SIGNS, Arithmetic
from thetalab.features.generated.combinations import CombinationEncoder, Tally, Values, keys_of
from thetalab.features.numbers import NumberEncoder
from thetalab.features.supervision import Supervision
from thetalab.models import split_gains
from thetalab.objectives import row_blocks

# Rows for the trees and for arithmetic. Combinations need more, since their values must recur.
_ROWS, _ROWS_OF_COMBINATIONS = 4000, 80_000
# Candidates times rows, which sets how many of the columns are paired.
_CELLS = 8_000_000
_MOST_COMBINED, _EXTENDED = 16, 4
_SHORTLIST = 2
_QUANTILES = np.arange(1, 8) / 8


@dataclass
class FeatureSearch:
    frame: pd.DataFrame
    supervision: Supervision
    so_far: Encoding

    @cached_property
    def _plain(self) -> Floats:
        """(features, rows): what the trees' rows have so far."""
        if self.so_far.is_supervised:
            return np.hstack(
                [each[self._rows] for each in self.so_far.encode(self.frame, self.supervision)[:2]]
            ).T
        return np.hstack(self.so_far.encode(self.frame.iloc[self._rows])[:2]).T

    @cached_property
    def _rows(self) -> Ints:
        return self.supervision.splitter.sample(_ROWS)

    @cached_property
    def _tally(self) -> Tally:
        return Tally.of(self.supervision)

    @cached_property
    def _residuals(self) -> Tally:
        return Tally.of(self.supervision, self.supervision.residuals)

    def _gains(self, candidates: Floats) -> Floats:
        """Of the plain features and then these (features, rows), in quick trees."""
        tally = self._tally.take(self._rows)
        return split_gains(np.vstack([self._plain, candidates]).T, tally.Y, tally.weights)

    def _best(self, candidates: Floats, count: int) -> Ints:
        gains = self._gains(candidates)[len(self._plain) :]
        return np.sort(np.argsort(-gains, kind="stable")[: min(count, np.count_nonzero(gains))])

    def _leading(self, names: Sequence[str], count: int) -> Ints:
        """The places of the columns on which the trees gain most."""
        if len(names) <= count:
            return np.arange(len(names))
        return np.sort(
            np.argsort([-self._column_gains.get(name, 0) for name in names], kind="stable")[:count]
        )

    @cached_property
    def _column_gains(self) -> dict[str, float]:
        gains = pd.Series(self._gains(np.empty((0, len(self._rows)))))
        features = [*self.so_far.quantities.features, *self.so_far.flags.features]
        return dict(gains.groupby([feature.columns[0] for feature in features]).sum())

    def arithmetic(self, numbers: NumberEncoder, count: int) -> list[Encoder]:
        quantities = numbers.encode(self.frame.iloc[self._rows]).quantities
        assert quantities is not None
        amounts = np.flatnonzero((np.diff(np.sort(quantities, axis=0), axis=0) > 0).sum(axis=0) > 1)
        names = [numbers.names[at] for at in numbers.varying[amounts]]
        among = amounts[self._leading(names, math.isqrt(2 * _CELLS // (len(SIGNS) * len(quantities))))]
        if len(among) < 2:
            return []
        every, residuals = (
            Arithmetic.of_all_pairs(numbers, quantities, among),
            self._residuals.take(self._rows),
        )
        scores = [
            _explained_in_steps(replace(every, terms=every.terms[some]).apply(quantities), residuals)
            for some in row_blocks(len(every.terms), len(quantities), 2**17)
        ]
        shortlist = np.argsort(-np.concatenate(scores), kind="stable")[: _SHORTLIST * count]
        short = replace(every, terms=every.terms[np.sort(shortlist)])
        kept = self._best(short.apply(quantities), count)
        return [replace(short, terms=short.terms[kept])] if len(kept) else []

    def encodings(self, categories: Sequence[str], numbers: Sequence[str], count: int) -> list[Encoder]:
        counted = [Categories.count(name, self.frame[name]) for name in categories]
        recurring = [
            values
            for values, counts in [*counted, *(Values.count(name, self.frame[name]) for name in numbers)]
            if len(counts) > 1 and counts[counts > 2].sum() > len(self.frame) / 2
        ]
        if not recurring:
            return []
        ranks, sizes = [each.ranks(self.frame) for each in recurring], [len(each.names) for each in recurring]
        rows = np.union1d(self._rows, self.supervision.splitter.sample(_ROWS_OF_COMBINATIONS))
        some, residuals, tally = (
            [each[rows] for each in ranks],
            self._residuals.take(rows),
            self._tally.take(rows),
        )

        def codes(columns: tuple[int, ...]) -> Ints:
            return pd.factorize(keys_of(columns, some, sizes))[0]

        def scored(candidates: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], float]:
            return {each: _explained_out_of_fold(codes(each), residuals) for each in candidates}

        among = self._leading([each.column for each in recurring], _MOST_COMBINED).tolist()
        singles = scored([(at,) for at, size in enumerate(sizes) if size > 2])
        pairs = scored(list(combinations(among, 2)))
        leaders = sorted(pairs, key=lambda each: -pairs[each])[:_EXTENDED]
        triples = {tuple(sorted({*pair, at})) for pair in leaders for at in among if at not in pair}
        scores = singles | pairs | scored(sorted(triples))
        shortlist = sorted(scores, key=lambda each: -scores[each])[
            : _SHORTLIST * count // (tally.Y.shape[1] + 1)
        ]
        shortlist += [each for each in singles if each not in shortlist and each[0] in among]
        if not shortlist:
            return []
        places = np.searchsorted(rows, self._rows)
        candidates = np.vstack([tally.out_of_fold(codes(each))[:, places] for each in shortlist])
        kept: dict[tuple[int, ...], list[int]] = {}
        width = tally.Y.shape[1] + 1
        for at in self._best(candidates, count).tolist():
            kept.setdefault(shortlist[at // width], []).append((at + 1) % width - 1)
        return [CombinationEncoder.fit(recurring, ranks, kept, self._tally)] if kept else []


def _explained_in_steps(features: Floats, residuals: Tally) -> Floats:
    """For each of the (features, rows), the sum of squares that the means between its quantiles explain."""
    summands = np.c_[residuals.Y * residuals.weights[:, None], residuals.weights].astype(np.float32)
    some = np.sort(features[:, residuals.folds <= 1], axis=1)
    knots = some[:, (_QUANTILES * some.shape[1]).astype(int)]
    above = [(features > knot[:, None]).astype(np.float32) @ summands for knot in knots.T]
    sums = -np.diff([np.broadcast_to(summands.sum(axis=0), above[0].shape), *above, 0 * above[0]], axis=0)
    return np.asarray((np.square(sums[..., :-1]).sum(axis=2) / (np.abs(sums[..., -1]) + 1)).sum(axis=0))


def _explained_out_of_fold(codes: Ints, residuals: Tally) -> float:
    """How well the other folds' mean residuals for each code predict a row's own, as a correlation does."""
    effects = residuals.out_of_fold(codes)[:-1].T
    weighted = effects * residuals.weights[:, None]
    return float(np.vdot(weighted, residuals.Y) / math.sqrt(np.vdot(weighted, effects) + 1e-300))
