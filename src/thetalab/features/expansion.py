"""More features from the same quantities, so that a linear model can bend."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.features.options import FeatureOptions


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

    def write(self, quantities: Floats, out: Floats) -> None:
        out[:, : self.inputs] = quantities
        positions: dict[tuple[int, ...], int] = {(factor,): factor for factor in range(self.inputs)}
        for degree in range(2, self.degree + 1):
            for term in self._terms(degree):
                positions[term] = len(positions)
                out[:, positions[term]] = out[:, positions[term[:-1]]] * quantities[:, term[-1]]

    def _terms(self, degree: int) -> list[tuple[int, ...]]:
        if self.interactions:
            return list(combinations_with_replacement(range(self.inputs), degree))
        return [(factor,) * degree for factor in range(self.inputs)]


@dataclass(frozen=True)
class Piecewise:
    """Each quantity as ramps, which rise from 0 at one knot to 1 at the next and are flat elsewhere."""

    knots: list[list[float]]

    @classmethod
    def fit(cls, quantities: Floats, count: int) -> Self:
        return cls([_quantile_knots(column, count).tolist() for column in quantities.T])

    @property
    def width(self) -> int:
        return sum(len(knots) - 1 for knots in self.knots)

    def write(self, quantities: Floats, out: Floats) -> None:
        start = 0
        for column, knots in zip(quantities.T, self.knots, strict=True):
            ramps = out[:, start : start + len(knots) - 1]
            np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1, out=ramps)
            start += len(knots) - 1


Expansion = Polynomial | Piecewise


def fit_expansion(quantities: Floats, options: FeatureOptions) -> Expansion:
    if options.name == "piecewise":
        return Piecewise.fit(quantities, options.knots)
    return Polynomial(
        quantities.shape[1], options.degree if options.name == "polynomial" else 1, options.interactions
    )


def _quantile_knots(column: Floats, count: int) -> Floats:
    values, repeats = np.unique(column, return_counts=True)
    if len(values) <= count:
        return values
    # A value that fills most of the column (often 0) would otherwise take most of the knots.
    ranks = np.cumsum(np.minimum(repeats, len(column) / count))
    return np.unique(values[np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], count))])
