"""Sums, differences, products and ratios of pairs of numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.numbers import NumberEncoder

SIGNS = "+−×/"


@stored
@dataclass(frozen=True)
class Arithmetic(Encoder):
    """Each feature is one operation on two of the quantities that `numbers` gives."""

    numbers: NumberEncoder
    units: Floats
    """The usual size of each quantity."""
    terms: Ints
    """(features, 3): the places of the two quantities, and that of the operation in SIGNS."""

    GENERATED = True

    @classmethod
    def of_all_pairs(cls, numbers: NumberEncoder, quantities: Floats, among: Ints) -> Self:
        sizes = np.abs(quantities).mean(axis=0)
        pairs = among[np.column_stack(np.triu_indices(len(among), 1))]
        terms = np.c_[pairs.repeat(len(SIGNS), axis=0), np.tile(np.arange(len(SIGNS)), len(pairs))]
        return cls(numbers, np.where(sizes > 0, sizes, 1), terms)

    def encode(self, frame: pd.DataFrame) -> Block:
        quantities = self.numbers.encode(frame).quantities
        assert quantities is not None
        return Block(self.apply(quantities).T)

    def apply(self, quantities: Floats) -> Floats:
        """(features, rows). A ratio r is given as r / (1 + |r|), which keeps its order and allows 1 / 0."""
        plain = np.ascontiguousarray(quantities.T)
        scaled = plain / self.units[:, None].astype(plain.dtype)
        features = np.empty((len(self.terms), len(quantities)), plain.dtype)
        for operation, sign in enumerate(SIGNS):
            first, second = self.terms[own := self.terms[:, 2] == operation, :2].T
            a, b = (plain[first], plain[second]) if sign in "+−" else (scaled[first], scaled[second])
            if sign == "/":
                features[own] = np.where(b < 0, -a, a) / np.maximum(np.abs(a) + np.abs(b), 1e-30)
            else:
                features[own] = a + b if sign == "+" else a - b if sign == "−" else a * b
        return features

    def quantity_features(self) -> list[Feature]:
        names = [feature.name for feature in self.numbers.quantity_features()]
        return [
            Feature(f"{names[first]} {SIGNS[operation]} {names[second]}", (names[first], names[second]))
            for first, second, operation in self.terms
        ]
