"""What trials on one data set can share, made once: their matrices, and what is known of the rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.resampling.parts import TRAIN, VAL

T = TypeVar("T")
Cut = tuple[Ints, Ints]
"""The positions of the rows to learn from, and of those that are held out."""

_KEPT_BYTES = 100e6


def dataset_key(config: Config) -> str:
    return config.digest_of("data", "split")


def features_key(config: Config) -> str:
    return config.digest_of("data", "split", "features", "scaling")


class Workbench:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.holdout: Cut = dataset.rows(TRAIN), dataset.rows(VAL)
        self._folds: dict[str, Fold] = {}
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        known: T = self._known[key]
        return known

    def cuts(self, config: Config) -> Sequence[Cut]:
        """Those of cross-validation, or else the one split into training and validation rows."""
        count, seed = config.evaluation.folds, config.split.seed
        return (
            self.once(("cuts", count, seed), lambda: self.dataset.folds(count, seed))
            if count
            else [self.holdout]
        )

    def takes_sparse(self, config: Config) -> bool:
        return config.family(self.dataset.target.task).takes_sparse

    def fold(self, config: Config, cut: Cut) -> Fold:
        key = self._key(config, cut)
        if key not in self._folds:
            while sum(map(_size, self._folds.values())) > _KEPT_BYTES:
                del self._folds[next(iter(self._folds))]
            preprocessor = fit_preprocessor(
                self.dataset, cut[0], config.features, config.scaling, sparse=self.takes_sparse(config)
            )
            self._folds[key] = Fold.of(self.dataset, preprocessor, *cut)
        return self._folds[key]

    def adopt(self, config: Config, fold: Fold) -> None:
        """Take over the matrices of the pipeline's `split` stage, if the model can use them."""
        if isinstance(fold.train.X, np.ndarray) or self.takes_sparse(config):
            self._folds[self._key(config, self.holdout)] = fold

    def _key(self, config: Config, cut: Cut) -> str:
        return digest(features_key(config), self.takes_sparse(config), *map(np.ascontiguousarray, cut))


def _size(fold: Fold) -> int:
    return 8 * int(fold.train.X.size + fold.val.X.size)


_current: dict[str, Workbench] = {}


def workbench_for(dataset: Dataset, key: str) -> Workbench:
    """This process's workbench for the data set, kept from one job to the next."""
    if (bench := _current.get(key)) is None:
        clear_workbench()
        bench = _current[key] = Workbench(dataset)
    return bench


def clear_workbench() -> None:
    _current.clear()
