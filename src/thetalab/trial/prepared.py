"""A data set with its features made, and whatever else does not depend on the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints, Mask
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.splits.parts import TEST
from thetalab.evaluation.leaks import find_leaks, repeated_rows
from thetalab.features.preprocessor import Preprocessor
from thetalab.trial.matrices import Matrices, Part
from thetalab.trial.steps import scale


@dataclass(frozen=True)
class Fold:
    train: Part
    val: Part


@dataclass(frozen=True)
class Prepared:
    config: Config
    """Only its data, split, features, scaling and number of folds are read."""
    dataset: Dataset
    preprocessor: Preprocessor
    matrices: Matrices

    @cached_property
    def folds(self) -> list[Fold]:
        """Those of cross-validation, each with preprocessing of its own; or else the one split."""
        if not self.config.evaluation.folds:
            return [Fold(self.matrices.train, self.matrices.val)]
        cuts = self.dataset.folds(self.config.evaluation.folds, self.config.split.seed)
        return [self._fold(*cut) for cut in cuts]

    @cached_property
    def val_rows(self) -> Ints:
        return np.concatenate([fold.val.rows for fold in self.folds])

    @cached_property
    def repeated(self) -> Mask:
        """Which validation rows equal a row that was trained on, in the used columns and the target."""
        masks = [
            repeated_rows(self._cells(fold.train.rows), self._cells(fold.val.rows)) for fold in self.folds
        ]
        return np.concatenate(masks)

    @cached_property
    def leaks(self) -> list[str]:
        train = self.matrices.train
        columns = self.dataset.frame[list(self.preprocessor.formats)].iloc[train.rows]
        groups = self.dataset.groups_of(train.rows)
        return [leak.message for leak in find_leaks(self.matrices.task, columns, train.Y, groups=groups)]

    @cached_property
    def comparable(self) -> str:
        dataset = self.dataset
        judged = [dataset.parts, dataset.Y, self.val_rows, dataset.frame.index.to_numpy()]
        return digest(self.config.hashes["data"], dataset.target.task, *map(np.ascontiguousarray, judged))

    @cached_property
    def test_rows(self) -> str:
        numbers = self.dataset.frame.index.to_numpy()[self.dataset.rows(TEST)]
        return digest(self.config.hashes["data"], numbers)

    def _fold(self, train: Ints, val: Ints) -> Fold:
        preprocessor = scale(self.config, self.dataset, train)
        return Fold(Part.of(self.dataset, train, preprocessor), Part.of(self.dataset, val, preprocessor))

    def _cells(self, rows: Ints) -> pd.DataFrame:
        features = self.dataset.frame[list(self.preprocessor.formats)].iloc[rows].reset_index(drop=True)
        return pd.concat([features, pd.DataFrame(self.dataset.Y[rows])], axis=1, ignore_index=True)
