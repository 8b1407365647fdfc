"""A category of many values as each value's effect on the target, shrunk towards none.

With rows of total weight n whose weighted residuals sum to S, the effect is S / (n + k). Empirical Bayes sets
k to the variance within categories over that between them, so a column of noise gets next to no effects.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.categories import UNSEEN, Categories
from thetalab.features.supervision import Supervision

_FOLDS, _FOLDS_OF_MANY_CELLS = 10, 4
_MANY_CELLS = 1_000_000
_SWEEPS = 4


@stored
@dataclass(frozen=True)
class TargetEncoder(Encoder):
    """For each many-valued column: an effect per output, and flags for its largest categories."""

    columns: list[Categories]
    flag_counts: list[int]
    effects: list[Floats]

    SUPERVISED = True

    @classmethod
    def fit(
        cls, columns: list[Categories], flag_counts: list[int], frame: pd.DataFrame, supervision: Supervision
    ) -> Self:
        ranks = np.array([column.ranks(frame) for column in columns])
        sizes = [len(column.names) for column in columns]
        effects = _backfit(ranks, sizes, _residuals(ranks, sizes, supervision), supervision.weights)
        # A category that lies within one group has no effect out of fold, so no model learns to weigh it.
        in_training = cls(columns, flag_counts, effects)._out_of_fold(ranks, supervision)
        pairs = zip(effects, np.hsplit(in_training, len(columns)), strict=True)
        return cls(
            columns, flag_counts, [table.clip(seen.min(axis=0), seen.max(axis=0)) for table, seen in pairs]
        )

    def encode(self, frame: pd.DataFrame) -> Block:
        ranks = np.array([column.ranks(frame) for column in self.columns])
        return Block(_looked_up(self.effects, ranks), self._flags(ranks))

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        ranks = np.array([column.ranks(frame) for column in self.columns])
        return Block(self._out_of_fold(ranks, supervision), self._flags(ranks))

    def _out_of_fold(self, ranks: Ints, supervision: Supervision) -> Floats:
        sizes = [len(column.names) for column in self.columns]
        residuals = _residuals(ranks, sizes, supervision)
        count = _FOLDS if len(ranks) * residuals.size < _MANY_CELLS else _FOLDS_OF_MANY_CELLS
        folds = supervision.splitter.pieces(count)
        quantities = np.empty((len(folds), len(ranks) * residuals.shape[1]))
        for held_out in (folds == fold for fold in range(count)):
            effects = _backfit(
                ranks[:, ~held_out], sizes, residuals[~held_out], supervision.weights[~held_out]
            )
            # Beside a category's flag, the differences between its folds would give their targets away.
            for of_fold, of_all, flagged in zip(effects, self.effects, self.flag_counts, strict=True):
                of_fold[:flagged] = of_all[:flagged]
            quantities[held_out] = _looked_up(effects, ranks[:, held_out])
        return quantities

    def _flags(self, ranks: Ints) -> Floats:
        flags = [np.arange(count)[:, None] == own for own, count in zip(ranks, self.flag_counts, strict=True)]
        return np.vstack(flags).T.astype(float)

    def quantity_features(self) -> list[Feature]:
        outputs = self.effects[0].shape[1]
        numbers = [f" {output + 1}" for output in range(outputs)] if outputs > 1 else [""]
        names = [categories.column for categories in self.columns]
        return [Feature(f"{name}: effect{number}", (name,)) for name in names for number in numbers]

    def flag_features(self) -> list[Feature]:
        pairs = zip(self.columns, self.flag_counts, strict=True)
        return [feature for categories, count in pairs for feature in categories.flag_features(count)]

    def typical_values(self) -> dict[str, object]:
        return {categories.column: categories.names[0] for categories in self.columns}


def _looked_up(effects: list[Floats], ranks: Ints) -> Floats:
    pairs = zip(effects, ranks, strict=True)
    return np.hstack([np.where(own[:, None] == UNSEEN, 0, table.take(own, axis=0)) for table, own in pairs])


def _residuals(ranks: Ints, sizes: list[int], supervision: Supervision) -> Floats:
    """The residuals, once the other features have given back the credit that is the categories'."""
    residuals = supervision.residuals
    for _ in range(_SWEEPS):
        effects = _backfit(ranks, sizes, residuals, supervision.weights)
        explained = np.sum([table[own] for table, own in zip(effects, ranks, strict=True)], axis=0)
        residuals = supervision.residuals + supervision.explained(
            explained - np.average(explained, 0, supervision.weights)
        )
    return residuals


def _backfit(ranks: Ints, sizes: list[int], residuals: Floats, weights: Floats) -> list[Floats]:
    """Each column's effects in turn, on what the others leave, so that no column is noise to another."""
    effects = [np.zeros((size, residuals.shape[1])) for size in sizes]
    for output in range(residuals.shape[1]):
        left = residuals[:, output].copy()
        for _ in range(_SWEEPS if len(sizes) > 1 else 1):
            for table, own in zip(effects, ranks, strict=True):
                left += table[:, output][own]
                table[:, output] = _shrunk_means(own, len(table), left, weights)
                left -= table[:, output][own]
    return list(effects)


def _shrunk_means(ranks: Ints, size: int, residuals: Floats, weights: Floats) -> Floats:
    counts, sums = np.array(
        [np.bincount(ranks, each, size) for each in (weights, weights * residuals)], float
    )
    if not 1 < np.count_nonzero(counts) < len(ranks):
        return np.zeros(size)
    return np.asarray(sums / (counts + prior_rows(counts, sums, float(weights @ residuals**2), len(ranks))))


def prior_rows(counts: Floats, sums: Floats, squares: float, rows: int) -> float:
    """k, by a one-way analysis of variance, from each category's n and S and the sum of all squares."""
    categories = np.count_nonzero(counts)
    if not 1 < categories < rows:
        return rows
    explained = (sums**2 / np.where(counts, counts, 1)).sum()
    within = (squares - explained) / (rows - categories)
    between = (explained - (categories - 1) * within) / (counts.sum() - counts @ counts / counts.sum())
    return float(min(max(within / between, 1e-3), rows)) if between > 0 else rows
