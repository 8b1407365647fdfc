"""The steps of a trial. `dvc repro` runs each in a stage of its own; every other command chains them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.messages import progress
from thetalab.base.project import Project
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset, load_dataset
from thetalab.data.names import find_name
from thetalab.data.splits.parts import TEST, TRAIN, VAL
from thetalab.evaluation.options import check_metric
from thetalab.features.preprocessor import Preprocessor
from thetalab.models.fitting import Fit, check_pairing, fit_path
from thetalab.trial.matrices import Matrices, Part
from thetalab.trial.threads import threads_for
from thetalab.trial.trained import Trained

OnStep = Callable[[int, int], None]


def ingest(config: Config, project: Project) -> Dataset:
    """Read the table, and draw each row's part."""
    with progress("Reading"):
        return load_dataset(config.data, config.split, project.data_root(config.data.path))


def scale(config: Config, dataset: Dataset, rows: Ints | None = None) -> Preprocessor:
    """Learn the preprocessing from these rows alone: by default, those of the training part."""
    frame = dataset.frame.iloc[dataset.rows(TRAIN) if rows is None else rows]
    # The target and the group are no features, so dropping them asks for nothing.
    named = (
        find_name(name, dataset.layout.columns, "--drop (features.drop)") for name in config.features.drop
    )
    features = replace(config.features, drop=tuple(name for name in named if name in dataset.formats))
    return Preprocessor.fit(frame, dataset.formats, features, config.scaling)


def split(dataset: Dataset, preprocessor: Preprocessor) -> Matrices:
    """Apply the preprocessing to each of the three parts."""
    parts = (Part.of(dataset, dataset.rows(part), preprocessor) for part in (TRAIN, VAL, TEST))
    return Matrices(dataset.target.task, *parts)


def check_task(config: Config, task: Task) -> None:
    """Refuse what could not be judged before the task was known."""
    check_pairing(config.model, config.optimizer, config.regularization, task)
    if config.evaluation.metric:
        check_metric(config.evaluation.metric, task)


def train(configs: Sequence[Config], matrices: Matrices, on_step: OnStep | None = None) -> list[Trained]:
    """Fit one config, or several that differ only in λ and can share work."""
    check_task(configs[0], matrices.task)
    start = perf_counter()
    fits = fit_configs(configs, matrices.task, matrices.train.X, matrices.train.Y, on_step)
    seconds = (perf_counter() - start) / len(fits)
    return [Trained(fit.model, fit.evidence, seconds, shared=len(fits) > 1) for fit in fits]


def fit_configs(
    configs: Sequence[Config], task: Task, X: Floats, Y: Floats, on_step: OnStep | None = None
) -> list[Fit]:
    first, penalties = configs[0], [config.regularization for config in configs]
    with threads_for(X):
        return fit_path(task, X, Y, first.model, first.optimizer, penalties, on_step=on_step)
