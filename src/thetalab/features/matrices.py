"""Rows as the numbers that a model takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.data.dataset import Dataset
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.outliers import held_out_cells
from thetalab.features.preprocessor import Preprocessor
from thetalab.objectives import Matrix


@stored
@dataclass(frozen=True)
class Part:
    rows: Ints
    """Positions in the data set."""
    X: Matrix
    Y: Floats
    weights: Floats | None
    """With an exposure, the targets are rates and count by it."""

    def take(self, positions: Ints | slice) -> Self:
        weights = None if self.weights is None else self.weights[positions]
        return type(self)(self.rows[positions], self.X[positions], self.Y[positions], weights)


@stored
@dataclass(frozen=True)
class Fold:
    """Rows to learn from and rows to be judged on, with the preprocessing that was learned from the first."""

    preprocessor: Preprocessor
    train: Part
    val: Part

    @classmethod
    def of(cls, dataset: Dataset, preprocessor: Preprocessor, train: Ints, val: Ints) -> Self:
        dataset = dataset.per_exposure
        X_train = preprocessor.transform_training(
            dataset.frame.iloc[train],
            dataset.Y[train],
            dataset.splitter.take(train),
            dataset.weights_of(train),
        )
        both = dataset.frame.iloc[np.concatenate([train, val])]
        X_val = preprocessor.transform(held_out_cells(both, preprocessor.typo_columns, len(train)))
        parts = (
            Part(rows, X, dataset.Y[rows], dataset.weights_of(rows))
            for rows, X in ((train, X_train), (val, X_val))
        )
        return cls(preprocessor, *parts)


def fit_preprocessor(
    dataset: Dataset, rows: Ints, features: FeatureOptions, scaling: ScalingOptions, *, sparse: bool
) -> Preprocessor:
    """Learn the preprocessing from these rows alone. `sparse` says whether a sparse matrix will do."""
    dataset = dataset.per_exposure
    return Preprocessor.fit(
        dataset.frame.iloc[rows],
        dataset.formats,
        features,
        scaling,
        task=dataset.target.task,
        Y=dataset.Y[rows],
        splitter=dataset.splitter.take(rows),
        weights=dataset.weights_of(rows),
        sparse=sparse,
        other_columns=dataset.layout.columns,
    )
