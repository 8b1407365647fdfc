"""Running trials on one data set, with features made once and shared."""

from collections.abc import Sequence

from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.trial.evaluating import evaluate
from thetalab.trial.prepared import Prepared
from thetalab.trial.result import Trial
from thetalab.trial.steps import OnStep, scale, split, train

_KEPT_BYTES = 500e6


def features_key(config: Config) -> str:
    return digest(config.digest_of("data", "split", "features", "scaling"), config.evaluation.folds)


class Workbench:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._prepared: dict[str, Prepared] = {}

    def prepare(self, config: Config) -> Prepared:
        key = features_key(config)
        if key not in self._prepared:
            while sum(map(_size, self._prepared.values())) > _KEPT_BYTES:
                del self._prepared[next(iter(self._prepared))]
            preprocessor = scale(config, self.dataset)
            self._prepared[key] = Prepared(
                config, self.dataset, preprocessor, split(self.dataset, preprocessor)
            )
        return self._prepared[key]

    def run(
        self, configs: Sequence[Config], on_step: OnStep | None = None, *, curves: bool = True
    ) -> list[Trial]:
        """The steps after ingest, for one config or for several that differ only in λ."""
        prepared = self.prepare(configs[0])
        return evaluate(configs, prepared, train(configs, prepared.matrices, on_step), on_step, curves=curves)


def _size(prepared: Prepared) -> int:
    return 8 * len(prepared.dataset.Y) * prepared.preprocessor.width * (1 + prepared.config.evaluation.folds)


_current: dict[str, Workbench] = {}


def workbench_for(dataset: Dataset, key: str) -> Workbench:
    """This process's workbench for the data set, kept from one job to the next."""
    if (bench := _current.get(key)) is None:
        _current.clear()
        bench = _current[key] = Workbench(dataset)
    return bench
