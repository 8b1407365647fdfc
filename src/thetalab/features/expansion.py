"""More features from the same quantities, so that a linear model can bend."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Feature
from thetalab.features.options import FeatureOptions

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@stored
@dataclass(frozen=True)
class Polynomial:
    """Every product of up to `degree` quantities, lowest degree first. Degree 1 changes nothing."""

    inputs: int
    degree: int
    interactions: bool

    @property
    def width(self) -> int:
        if self.interactions:
            return math.comb(self.inputs + self.degree, self.degree) - 1
        return self.inputs * self.degree

    @property
    def unbounded(self) -> int:
        """How many leading features need scaling."""
        return self.width

    def write(self, quantities: Floats, out: Floats) -> None:
        out[:, : self.inputs] = quantities
        positions: dict[tuple[int, ...], int] = {(factor,): factor for factor in range(self.inputs)}
        for degree in range(2, self.degree + 1):
            for term in self.terms(degree):
                positions[term] = len(positions)
                out[:, positions[term]] = out[:, positions[term[:-1]]] * quantities[:, term[-1]]

    def features(self, quantities: list[Feature]) -> list[Feature]:
        terms = (term for degree in range(2, self.degree + 1) for term in self.terms(degree))
        return quantities + [_product([quantities[factor] for factor in term]) for term in terms]

    def terms(self, degree: int) -> list[tuple[int, ...]]:
        if self.interactions:
            return list(combinations_with_replacement(range(self.inputs), degree))
        return [(factor,) * degree for factor in range(self.inputs)]


@stored
@dataclass(frozen=True)
class Piecewise:
    """The piecewise-linear encoding: each feature rises from 0 at one knot to 1 at the next."""

    knots: list[Floats]
    keep_raw: bool
    """Whether the quantities themselves come first, so that a trend can go on past the last knot."""

    @classmethod
    def fit(cls, quantities: Floats, count: int, keep_raw: bool) -> Self:
        knots = [_quantile_knots(column, count) for column in quantities.T]
        # A single stretch would only repeat its raw column.
        return cls([own[:1] if keep_raw and len(own) == 2 else own for own in knots], keep_raw)

    @cached_property
    def stretches(self) -> tuple[Ints, Floats, Floats]:
        """For each stretch: its quantity, where it starts, and its length."""
        sources = np.repeat(np.arange(len(self.knots)), [len(knots) - 1 for knots in self.knots])
        starts = np.concatenate([[], *(knots[:-1] for knots in self.knots)])
        return sources, starts, np.concatenate([[], *map(np.diff, self.knots)])

    @property
    def width(self) -> int:
        return self.unbounded + len(self.stretches[0])

    @property
    def unbounded(self) -> int:
        """How many leading features need scaling."""
        return len(self.knots) if self.keep_raw else 0

    @property
    def lengths(self) -> Floats:
        """Of each stretch, in its quantity's units."""
        return self.stretches[2]

    def write(self, quantities: Floats, out: Floats) -> None:
        sources, starts, lengths = self.stretches
        out[:, : self.unbounded] = quantities[:, : self.unbounded]
        shares = np.subtract(quantities[:, sources], starts, out=out[:, self.unbounded :])
        shares /= lengths
        shares.clip(0, 1, out=shares)

    def features(self, quantities: list[Feature]) -> list[Feature]:
        return quantities[: self.unbounded] + [
            Feature(f"{quantity.name} from {start:.6g} to {end:.6g}", quantity.columns, quantity.trend)
            for quantity, knots in zip(quantities, self.knots, strict=True)
            for start, end in pairwise(knots)
        ]


Expansion = Polynomial | Piecewise


def fit_expansion(quantities: Floats, options: FeatureOptions) -> Expansion:
    if options.name == "piecewise":
        return Piecewise.fit(quantities, options.knots, options.keep_raw)
    return Polynomial(
        quantities.shape[1], options.degree if options.name == "polynomial" else 1, options.interactions
    )


def _product(factors: list[Feature]) -> Feature:
    """A feature such as `fee² × months`."""
    powers = Counter(factor.name for factor in factors)
    names = (name + str(power).translate(_SUPERSCRIPTS) * (power > 1) for name, power in powers.items())
    columns = dict.fromkeys(column for factor in factors for column in factor.columns)
    return Feature(" × ".join(names), tuple(columns))


def _quantile_knots(column: Floats, count: int) -> Floats:
    values, repeats = np.unique(column, return_counts=True)
    if len(values) <= count:
        return values
    # A value that fills most of the column (often 0) would otherwise take most of the knots.
    ranks = np.cumsum(np.minimum(repeats, len(column) / count))
    return np.unique(values[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], count))])
