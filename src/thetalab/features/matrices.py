"""Rows as the numbers that a model takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.data.dataset import Dataset
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.outliers import held_out_cells
from thetalab.features.plain_encoding import PlainEncoding
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.supervision import Targets
from thetalab.objectives import Matrix
from thetalab.resampling import Split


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
    def fit(
        cls,
        dataset: Dataset,
        split: Split,
        plain: PlainEncoding,
        features: FeatureOptions,
        scaling: ScalingOptions,
    ) -> Self:
        """`plain` is of the split's training rows."""
        preprocessor, matrix = Preprocessor.of(plain, features, scaling)
        return cls._with(dataset.per_exposure, preprocessor, split, matrix())

    @classmethod
    def of(cls, dataset: Dataset, preprocessor: Preprocessor, train: Ints, val: Ints) -> Self:
        """The same as `fit` gives, from its preprocessor."""
        dataset = dataset.per_exposure
        X = preprocessor.transform_training(
            dataset.frame.iloc[train],
            dataset.Y[train],
            dataset.splitter.take(train),
            dataset.weights_of(train),
        )
        return cls._with(dataset, preprocessor, Split(train, val), X)

    @classmethod
    def _with(cls, dataset: Dataset, preprocessor: Preprocessor, split: Split, X_train: Matrix) -> Self:
        both = dataset.frame.iloc[np.concatenate(split)]
        X_val = preprocessor.transform(held_out_cells(both, preprocessor.typo_columns, len(split.train)))
        parts = (
            Part(rows, X, dataset.Y[rows], dataset.weights_of(rows))
            for rows, X in zip(split, (X_train, X_val), strict=True)
        )
        return cls(preprocessor, *parts)


def fit_preprocessor(
    dataset: Dataset, rows: Ints, features: FeatureOptions, scaling: ScalingOptions, *, sparse: bool
) -> Preprocessor:
    """Learn the preprocessing from these rows alone. `sparse` says whether a sparse matrix will do."""
    return Preprocessor.of(plain_encoding(dataset, rows, features, sparse=sparse), features, scaling)[0]


def plain_encoding(dataset: Dataset, rows: Ints, features: FeatureOptions, *, sparse: bool) -> PlainEncoding:
    dataset = dataset.per_exposure
    targets = Targets(dataset.Y[rows], dataset.splitter.take(rows), dataset.weights_of(rows))
    task, columns = dataset.target.task, dataset.layout.columns
    return PlainEncoding.fit(
        dataset.frame.iloc[rows], dataset.formats, features, task, targets, sparse, columns
    )
