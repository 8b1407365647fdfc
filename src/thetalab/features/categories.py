"""A category as a flag for each of its values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.shared_frame import read_once

UNSEEN = -1


@stored
@dataclass(frozen=True)
class Categories:
    """The values that a column had in training, commonest first. A missing value counts as one."""

    column: str
    names: list[str]

    @classmethod
    def count(cls, column: str, values: pd.Series) -> tuple[Self, Ints]:
        """The categories among these values, and how many rows each has."""
        names, codes = _names_and_codes(values)
        counts = {names[code]: int(rows) for code, rows in enumerate(np.bincount(codes)) if rows}
        ranked = sorted(counts, key=lambda name: (-counts[name], name))
        return cls(column, ranked), np.array([counts[name] for name in ranked])

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {name: rank for rank, name in enumerate(self.names)}

    def ranks(self, frame: pd.DataFrame) -> Ints:
        """Each row's position among the names, or UNSEEN."""
        names, codes = read_once(frame, self.column, lambda: _names_and_codes(frame[self.column]))
        return np.array([self._ranks.get(name, UNSEEN) for name in names]).take(codes)

    def flag_features(self, count: int) -> list[Feature]:
        labels = (f"= {name}" if name else "is missing" for name in self.names[:count])
        return [Feature(f"{self.column} {label}", (self.column,)) for label in labels]


@stored
@dataclass(frozen=True)
class CategoryEncoder(Encoder):
    """A flag for each of the commonest categories, and one for all the rest."""

    categories: Categories
    common: int
    unseen_flags: Floats
    """The flags of a category that training never saw: rare if any were, otherwise the average row's."""
    is_sparse: bool = False

    @classmethod
    def fit(cls, categories: Categories, counts: Ints, common: int, *, sparse: bool) -> Self:
        unseen_flags = np.append(np.zeros(common), 1) if common < len(counts) else counts / counts.sum()
        return cls(categories, common, unseen_flags, sparse)

    @property
    def pools(self) -> bool:
        return self.common < len(self.categories.names)

    def encode(self, frame: pd.DataFrame) -> Block:
        ranks = self.categories.ranks(frame)
        positions, width = np.minimum(ranks, self.common), len(self.unseen_flags)
        if not self.is_sparse:
            flags = (np.arange(width)[:, None] == positions).T.astype(float)
            if len(unseen := (ranks == UNSEEN).nonzero()[0]):
                flags[unseen] = self.unseen_flags
            return Block(flags=flags)
        from scipy import sparse

        patterns = sparse.vstack(
            [sparse.eye_array(width), sparse.csr_array([self.unseen_flags])], format="csr"
        )
        return Block(sparse=patterns[positions])  # UNSEEN picks the last pattern.

    def _features(self) -> list[Feature]:
        column = self.categories.column
        rare = [Feature(f"{column} is rare", (column,))] if self.pools else []
        return self.categories.flag_features(self.common) + rare

    def flag_features(self) -> list[Feature]:
        return [] if self.is_sparse else self._features()

    def sparse_features(self) -> list[Feature]:
        return self._features() if self.is_sparse else []

    @property
    def sparse_width(self) -> int:
        return len(self.unseen_flags) if self.is_sparse else 0

    def typical_values(self) -> dict[str, object]:
        return {self.categories.column: self.categories.names[0]}


def _names_and_codes(values: pd.Series) -> tuple[list[str], Ints]:
    categorical = cells if isinstance(cells := values.array, pd.Categorical) else pd.Categorical(cells)
    categories, codes = categorical.categories, categorical.codes.astype(int) + 1
    if len(categories) > 2 * len(codes) + 100:  # A few rows of a long table still list all its categories.
        used, codes = np.unique(np.append(codes, 0), return_inverse=True)
        categories, codes = categories.take(used[1:] - 1), codes[:-1]
    names = categories.to_numpy()
    # No category is spelled as a blank, which therefore stands for a missing value.
    return ["", *(names.astype(str).tolist() if names.dtype.kind == "f" else names)], codes
