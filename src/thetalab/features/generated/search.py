"""Choosing the generated features, on the training rows alone.

Each candidate is first scored alone, by how much it explains of what simple models leave. Quick trees are
then fitted to the best beside the plain features, and those on which they gain most are kept.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.positions import union
from thetalab.features.blocks import Encoder
from thetalab.features.categories import Categories
from thetalab.features.generated.arithmetic import Arithmetic
from thetalab.features.generated.combinations import CombinationEncoder, Tally, Values, keys_of
from thetalab.features.numbers import numbers_in
from thetalab.features.supervision import Supervision
from thetalab.models import split_gains
from thetalab.objectives import row_blocks
from thetalab.resampling import sample

# Rows for the trees. Combinations need more, since their values must recur.
_FEWEST_ROWS, _MOST_ROWS, _ROWS_OF_COMBINATIONS = 3000, 24_000, 120_000
# The most columns that are paired in each way, and the pairs that get a third column.
_MOST_OPERANDS, _MOST_COMBINED, _EXTENDED = 36, 16, 4
# The trees are shown this many candidates of each kind, beside this many plain features.
_SHORTLIST, _MOST_PLAIN, _ROUNDS = 64, 80, 36
_QUANTILES = np.arange(1, 8) / 8

Columns = tuple[int, ...]
Recurring = tuple[list[Categories | Values], list[Ints]]


@dataclass
class FeatureSearch:
    frame: pd.DataFrame
    supervision: Supervision
    numbers: list[str]
    categories: list[str]
    plain_features: Callable[[Ints], Floats]
    """Gives the features that some of the rows have so far."""
    sources: list[str]
    """The column of each of those."""

    def best(self, count: int) -> list[Encoder]:
        """Encoders of at most `count` features."""
        arithmetic, (columns, ranks), combined, gains = self._shortlist
        kept = _largest(gains, min(count, int(np.count_nonzero(gains))))
        worked_out = len(gains) - len(combined)
        encoders: list[Encoder] = []
        if arithmetic and len(own := kept[kept < worked_out]):
            encoders.append(arithmetic.only(own))
        by_columns: dict[Columns, list[int]] = {}
        for at in (kept[kept >= worked_out] - worked_out).tolist():
            by_columns.setdefault(combined[at][0], []).append(combined[at][1])
        if by_columns:
            encoders.append(CombinationEncoder.fit(columns, ranks, by_columns, self._tally))
        return encoders

    @cached_property
    def _shortlist(self) -> tuple[Arithmetic | None, Recurring, list[tuple[Columns, int]], Floats]:
        """The candidates of both kinds, and the trees' gain on each."""
        arithmetic, recurring = (
            self._arithmetic(self.numbers, _SHORTLIST),
            self._recurring(self.numbers, self.categories),
        )
        combined, candidates = self._combinations(*recurring, _SHORTLIST)
        if arithmetic:
            candidates = np.vstack(
                [arithmetic.apply(arithmetic.operands(self._some), arithmetic.terms), candidates]
            )
        if not len(candidates):
            return None, recurring, [], np.empty(0)
        plain = self._plain
        if len(plain) > _MOST_PLAIN:
            plain = plain[_largest(self._plain_gains, _MOST_PLAIN)]
        return (
            arithmetic,
            recurring,
            combined,
            self._gains(np.vstack([candidates, plain]), _ROUNDS)[: len(candidates)],
        )

    def _arithmetic(self, numbers: list[str], count: int) -> Arithmetic | None:
        values = np.sort(numbers_in(self._some, numbers), axis=0)
        amounts = [
            name
            for name, steps in zip(numbers, (np.diff(values, axis=0) > 0).sum(axis=0), strict=True)
            if steps > 1
        ]
        if len(amounts) < 2:
            return None
        every = Arithmetic.of_all_pairs(self.frame, self._leading(amounts, _MOST_OPERANDS))
        rows = self._rows[sample(len(self._rows), _FEWEST_ROWS)]
        operands, residuals = every.operands(self.frame.iloc[rows]), self._residuals.take(rows)
        scores = [
            _explained_in_steps(every.apply(operands, every.terms[some]).astype(np.float32), residuals)
            for some in row_blocks(len(every.terms), len(rows), 2**16)
        ]
        return every.only(_largest(np.concatenate(scores), count))

    def _recurring(self, numbers: list[str], categories: list[str]) -> Recurring:
        """The columns in which most rows' values recur, and each row's place among each one's values."""
        counted: dict[str, tuple[Categories | Values, Ints]] = {
            name: (Values.count if name in numbers else Categories.count)(name, self.frame[name])
            for name in self._leading([*categories, *numbers], 4 * _MOST_COMBINED)
        }
        recur = [
            name
            for name, (_, counts) in counted.items()
            if len(counts) > 1 and 2 * counts[counts > 2].sum() > len(self.frame)
        ]
        columns = [counted[name][0] for name in self._leading(recur, _MOST_COMBINED)]
        return columns, [each.ranks(self.frame) for each in columns]

    def _combinations(
        self, columns: Sequence[Categories | Values], ranks: Sequence[Ints], count: int
    ) -> tuple[list[tuple[Columns, int]], Floats]:
        """About `count` candidates, as their columns and their place in a tally, and their values."""
        rows = union(self._rows, self.supervision.splitter.sample(_ROWS_OF_COMBINATIONS))
        ranks, sizes = [each[rows] for each in ranks], [len(each.names) for each in columns]
        residuals, tally, places = self._residuals.take(rows), self._tally.take(rows), range(len(columns))

        def codes(own: Columns) -> Ints:
            return pd.factorize(keys_of(own, ranks, sizes))[0]

        def best_first(candidates: Iterable[Columns]) -> dict[Columns, float]:
            scores = {each: residuals.explained(codes(each)) for each in candidates}
            return dict(sorted(scores.items(), key=lambda each: -each[1]))

        pairs, width = best_first(combinations(places, 2)), tally.Y.shape[1] + 1
        triples = {
            tuple(sorted({*pair, at})) for pair in islice(pairs, _EXTENDED) for at in places if at not in pair
        }
        scores = pairs | best_first(sorted(triples))
        shortlist: list[Columns] = [(at,) for at in places if sizes[at] > 2]
        shortlist += sorted(scores, key=lambda each: -scores[each])[: count // width]
        for_trees = np.searchsorted(rows, self._rows)
        values = [tally.in_order(codes(each))[:, for_trees] for each in shortlist]
        named = [(each, place) for each in shortlist for place in (*range(width - 1), -1)]
        return named, np.vstack([np.empty((0, len(for_trees))), *values])

    def _leading(self, names: list[str], count: int) -> list[str]:
        """The columns on whose plain features the trees gain most."""
        if len(names) <= count:
            return names
        gains = pd.Series(self._plain_gains).groupby(self.sources).sum()
        return [names[at] for at in _largest(gains.reindex(names, fill_value=0).to_numpy(), count)]

    def _gains(self, features: Floats, rounds: int) -> Floats:
        tally = self._tally.take(self._rows)
        return split_gains(features.T, tally.Y, tally.weights, rounds)

    @cached_property
    def _plain_gains(self) -> Floats:
        return self._gains(self._plain, max(_ROUNDS // 2, len(self._plain) // 30))

    @cached_property
    def _plain(self) -> Floats:
        """(features, rows): what the trees' rows have so far."""
        return self.plain_features(self._rows).T

    @cached_property
    def _rows(self) -> Ints:
        # With the seed of the tally's pieces, they would be the first rows met, which have no encodings.
        return self.supervision.splitter.sample(
            min(max(_FEWEST_ROWS, len(self.frame) // 8), _MOST_ROWS), seed=1
        )

    @cached_property
    def _some(self) -> pd.DataFrame:
        return self.frame.iloc[self._rows]

    @cached_property
    def _tally(self) -> Tally:
        return Tally.of(self.supervision)

    @cached_property
    def _residuals(self) -> Tally:
        return self._tally.of_targets(self.supervision.residuals)


def _largest(values: Floats, count: int) -> Ints:
    """Their rising places."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


def _explained_in_steps(features: Floats, residuals: Tally) -> Floats:
    """For each of the (features, rows), the sum of squares that the means between its quantiles explain."""
    summands = np.c_[residuals.Y * residuals.weights[:, None], residuals.weights].astype(np.float32)
    some = np.sort(features[:, sample(features.shape[1], 400)], axis=1)
    knots = some[:, (_QUANTILES * some.shape[1]).astype(int)]
    above = [(features > knot[:, None]).astype(np.float32) @ summands for knot in knots.T]
    sums = -np.diff([np.broadcast_to(summands.sum(axis=0), above[0].shape), *above, 0 * above[0]], axis=0)
    return np.asarray((np.square(sums[..., :-1]).sum(axis=2) / (np.abs(sums[..., -1]) + 1)).sum(axis=0))
