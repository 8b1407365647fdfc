"""A category of many values as each value's effect on the target, shrunk towards none.

With n rows whose residuals sum to S, the effect is S / (n + k). Empirical Bayes sets k to the variance
within categories over that between them, so a column that tells nothing gets no effects.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.features.blocks import Block, Feature
from thetalab.features.categories import UNSEEN, Categories
from thetalab.features.crossfitting import SupervisedEncoder, Supervision, output_features

_FOLDS = 10


@dataclass(frozen=True)
class TargetEncoder(SupervisedEncoder):
    """An effect for each output, and flags for the few categories that fill much of the column."""

    categories: Categories
    common: int
    effects: Floats

    STORED_AS = "effects"

    @classmethod
    def fit(cls, categories: Categories, common: int, frame: pd.DataFrame, supervision: Supervision) -> Self:
        ranks, residuals = categories.ranks(frame), supervision.residuals
        counts, sums = _totals(ranks, residuals, len(categories.names))
        return cls(categories, common, sums / (counts + _shrinkage(counts, sums, residuals)))

    def encode(self, frame: pd.DataFrame) -> Block:
        ranks = self.categories.ranks(frame)
        return Block(np.where(ranks[:, None] == UNSEEN, 0, self.effects[ranks]), self._flags(ranks))

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        ranks, residuals = self.categories.ranks(frame), supervision.residuals
        counts, sums = _totals(ranks, residuals, len(self.effects))
        distinct, cells = np.unique(ranks * _FOLDS + supervision.places % _FOLDS, return_inverse=True)
        own_counts, own_sums = _totals(cells, residuals, len(distinct))
        other_counts = counts[ranks] - own_counts[cells]
        effects = (sums[ranks] - own_sums[cells]) / (other_counts + _shrinkage(counts, sums, residuals))
        # Beside a category's flag, the differences between its folds would give their targets away.
        flagged = ranks < self.common
        effects[flagged] = self.effects[ranks[flagged]]
        return Block(effects, self._flags(ranks))

    def _flags(self, ranks: Ints) -> Floats:
        return np.equal.outer(ranks, np.arange(self.common)).astype(float)

    def quantity_features(self) -> list[Feature]:
        return output_features(self.categories.column, "effect", self.effects.shape[1])

    def flag_features(self) -> list[Feature]:
        return self.categories.flag_features(self.common)

    def unseen_notes(self, frame: pd.DataFrame) -> list[str]:
        return self.categories.unseen_notes(frame, "an average category")

    def typical_values(self) -> dict[str, object]:
        return {self.categories.column: self.categories.names[0]}

    def to_state(self) -> State:
        return {
            "column": self.categories.column,
            "categories": self.categories.names,
            "common": self.common,
            "effects": self.effects,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Categories(state["column"], state["categories"]), state["common"], state["effects"])


def _totals(labels: Ints, residuals: Floats, size: int) -> tuple[Ints, Floats]:
    """For each label, its rows (as a column) and the sum of their residuals."""
    sums = np.column_stack([np.bincount(labels, output, size) for output in residuals.T])
    return np.bincount(labels, minlength=size)[:, None], sums


def _shrinkage(counts: Ints, sums: Floats, residuals: Floats) -> Floats:
    """k for each output, from a one-way analysis of variance."""
    rows, categories = len(residuals), len(counts)
    explained = (sums**2 / counts).sum(axis=0)
    within = ((residuals**2).sum(axis=0) - explained) / max(rows - categories, 1)
    between = (explained - (categories - 1) * within) / (rows - (counts**2).sum() / rows)
    k = np.divide(within, between, out=np.full(len(within), np.inf), where=between > 0)
    return np.asarray(np.clip(k, 1e-3, rows))
