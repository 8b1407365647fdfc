"""Sums, differences, products and ratios of pairs of numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.numbers import numbers_in
from thetalab.features.outliers import ordinary_range

SIGNS = "+−×/"


@stored
@dataclass(frozen=True)
class Arithmetic(Encoder):
    """Each feature is one operation on two columns, which keep to their training range."""

    columns: list[str]
    summaries: Floats
    """For each column, as four rows: its least value, its greatest, its median and its usual size."""
    terms: Ints
    """(features, 3): the places of the two columns, and that of the operation in SIGNS."""

    GENERATED = True

    @classmethod
    def of_all_pairs(cls, frame: pd.DataFrame, columns: list[str]) -> Self:
        numbers = numbers_in(frame, columns)
        low, high = np.transpose([ordinary_range(each) for each in numbers.T])
        sizes = np.nanmean(np.abs(numbers.clip(low, high)), axis=0)
        pairs = np.column_stack(np.triu_indices(len(columns), 1))
        terms = np.c_[pairs.repeat(len(SIGNS), axis=0), np.tile(np.arange(len(SIGNS)), len(pairs))]
        return cls(
            columns,
            np.array([low, high, np.nanmedian(numbers, axis=0), np.where(sizes > 0, sizes, 1)]),
            terms,
        )

    def only(self, kept: Ints | slice) -> Self:
        """With these of its features, and the columns that they need."""
        used, places = np.unique(self.terms[kept, :2], return_inverse=True)
        terms = np.c_[places.reshape(-1, 2), self.terms[kept, 2]]
        return type(self)([self.columns[at] for at in used], self.summaries[:, used], terms)

    def encode(self, frame: pd.DataFrame) -> Block:
        return Block(self.apply(self.operands(frame), self.terms).T)

    def operands(self, frame: pd.DataFrame) -> Floats:
        """(columns, rows)."""
        (low, high, medians, _), numbers = self.summaries, numbers_in(frame, self.columns)
        return np.ascontiguousarray(np.where(np.isnan(numbers), medians, numbers.clip(low, high)).T)

    def apply(self, operands: Floats, terms: Ints) -> Floats:
        """(features, rows). A ratio r is given as r / (1 + |r|), which keeps its order and allows 1 / 0."""
        scaled, features = operands / self.summaries[-1, :, None], np.empty((len(terms), operands.shape[1]))
        for operation, sign in enumerate(SIGNS):
            first, second = terms[own := terms[:, 2] == operation, :2].T
            a, b = (operands[first], operands[second]) if sign in "+−" else (scaled[first], scaled[second])
            if sign == "/":
                features[own] = np.where(b < 0, -a, a) / np.maximum(np.abs(a) + np.abs(b), 1e-30)
            else:
                features[own] = a + b if sign == "+" else a - b if sign == "−" else a * b
        return features

    def quantity_features(self) -> list[Feature]:
        names = self.columns
        return [
            Feature(f"{names[first]} {SIGNS[operation]} {names[second]}", (names[first], names[second]))
            for first, second, operation in self.terms
        ]
