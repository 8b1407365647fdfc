"""What trials on one data set can share, made once: their matrices, and what is known of the rows."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.external.frames import frame_fold
from thetalab.features.matrices import Fold, plain_encoding
from thetalab.features.plain_encoding import PlainEncoding, plain_options
from thetalab.resampling import Split
from thetalab.training.schemes import Scheme, trial_scheme

T = TypeVar("T")

_KEPT_BYTES, _KEPT_CELLS = 100e6, 8e6


def dataset_key(config: Config) -> str:
    return config.digest_of("data", "split")


def features_key(config: Config) -> str:
    return config.digest_of("data", "split", "features", "scaling")


class Workbench:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._folds: dict[str, Fold] = {}
        self._plain: dict[str, PlainEncoding] = {}
        self._known: dict[Hashable, Any] = {}

    def run(self, jobs: Sequence[Callable[["Workbench"], T]]) -> Iterator[T]:
        """Do the jobs in this process."""
        return (job(self) for job in jobs)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        known: T = self._known[key]
        return known

    def scheme(self, config: Config) -> Scheme:
        key = "scheme", config.evaluation.folds, config.split.seed, config.training.bagging
        return self.once(key, lambda: trial_scheme(config, self.dataset))

    def fold(self, config: Config, split: Split) -> Fold:
        """The matrices of these rows, with preprocessing that is learned from the training rows alone."""
        if config.takes_raw_frame:
            return frame_fold(self.dataset, split, config.features)
        key = self._key(config, split)
        if key not in self._folds:
            while sum(map(_size, self._folds.values())) > _KEPT_BYTES:
                del self._folds[next(iter(self._folds))]
            plain = self._plain_encoding(config, split.train)
            self._folds[key] = Fold.fit(self.dataset, split, plain, config.features, config.scaling)
        return self._folds[key]

    def _plain_encoding(self, config: Config, rows: Ints) -> PlainEncoding:
        sparse = self._takes_sparse(config) and config.features.sparse
        key = digest(repr(plain_options(config.features)), sparse, np.ascontiguousarray(rows))
        plain = self._plain.get(key) or plain_encoding(self.dataset, rows, config.features, sparse=sparse)
        self._plain[key] = plain
        while (
            sum(len(each.choice.frame) * each.encoding.dense_width for each in self._plain.values())
            > _KEPT_CELLS
        ):
            del self._plain[next(iter(self._plain))]
        return plain

    def adopt(self, config: Config, fold: Fold) -> None:
        """Take over the matrices of the pipeline's `split` stage, if the model can use them."""
        if isinstance(fold.train.X, np.ndarray) or self._takes_sparse(config):
            self._folds[self._key(config, Split(fold.train.rows, fold.val.rows))] = fold

    def _takes_sparse(self, config: Config) -> bool:
        return config.family(self.dataset.target.task).takes_sparse

    def _key(self, config: Config, split: Split) -> str:
        return digest(features_key(config), self._takes_sparse(config), *map(np.ascontiguousarray, split))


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
