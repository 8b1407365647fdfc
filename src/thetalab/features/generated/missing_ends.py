"""A missing value as the lowest of its column, and as the highest, so that a tree can send it either way."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.numbers import numbers_in


@stored
@dataclass(frozen=True)
class MissingEnds(Encoder):
    columns: list[str]
    ranges: Floats
    """The least and the greatest value of each column, as two rows."""

    GENERATED = True

    @classmethod
    def fit(cls, frame: pd.DataFrame, columns: list[str]) -> Self:
        numbers = numbers_in(frame, columns)
        return cls(columns, np.array([np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)]))

    def encode(self, frame: pd.DataFrame) -> Block:
        low, high = self.ranges
        # A value beyond the training range stays at its end, or it would pass for a missing one.
        numbers = numbers_in(frame, self.columns).clip(low, high)
        return Block(
            np.hstack([np.where(np.isnan(numbers), end, numbers) for end in (2 * low - high, 2 * high - low)])
        )

    def quantity_features(self) -> list[Feature]:
        ends = ("lowest", "highest")
        return [Feature(f"{name}, missing as {end}", (name,), 1) for end in ends for name in self.columns]
