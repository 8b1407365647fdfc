"""What every encoder is, and what it gives: a block of features, each with a name and a source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from thetalab.base.arrays import Floats, Ints

if TYPE_CHECKING:  # Only models with sparse features pay for importing SciPy.
    from scipy.sparse import csr_array

    from thetalab.features.supervision import Supervision


@dataclass(frozen=True, slots=True)
class Feature:
    """One column of a model's matrix."""

    name: str
    columns: tuple[str, ...]
    """The table's columns that it is made from: one, unless it is a product or engineered."""
    trend: int | None = None
    """As its one column grows, it never falls (1), never rises (-1) or stays (0). With None it may do any."""


def missing_flag(column: str) -> Feature:
    return Feature(f"{column} is missing", (column,), 0)


@dataclass(frozen=True)
class Block:
    """Features without missing values, a row per example."""

    quantities: Floats | None = None
    """Amounts, which are later expanded and scaled."""
    flags: Floats | None = None
    """Values from 0 to 1, which are at most centred."""
    sparse: csr_array | None = None
    """Mostly zeros, which stay as they are."""

    def take(self, rows: Ints) -> Block:
        """The dense features of these rows."""
        quantities, flags = (None if each is None else each[rows] for each in (self.quantities, self.flags))
        return Block(quantities, flags)


class Encoder(ABC):
    """Turns some columns of a table into a block, by what it learned from the training rows."""

    SUPERVISED: ClassVar[bool] = False
    """Whether it learns from the target."""
    GENERATED: ClassVar[bool] = False
    """Whether it only adds to what other encoders give for the same columns."""

    @abstractmethod
    def encode(self, frame: pd.DataFrame) -> Block: ...

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        """The training rows' block, in which no row's features know its own target."""
        return self.encode(frame)

    def quantity_features(self) -> list[Feature]:
        return []

    def flag_features(self) -> list[Feature]:
        return []

    def sparse_features(self) -> list[Feature]:
        return []

    @property
    def sparse_width(self) -> int:
        return 0

    def typical_values(self) -> dict[str, object]:
        """An ordinary cell of each column, where one is known."""
        return {}
