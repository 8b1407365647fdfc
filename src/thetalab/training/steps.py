"""The steps of a trial. `dvc repro` runs each in a stage of its own; every other command chains them."""

from collections.abc import Sequence
from dataclasses import replace

from thetalab.base.messages import progress
from thetalab.base.project import Project
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset, load_dataset
from thetalab.data.names import find_name
from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.features.preprocessor import Preprocessor
from thetalab.resampling import TRAIN, VAL
from thetalab.training.cross_fit import CrossFit, OnStep, cross_fit
from thetalab.training.curves import with_curves
from thetalab.training.finalize import finish_trial
from thetalab.training.result import Result, Trial
from thetalab.training.validation import evaluate as evaluate
from thetalab.training.workbench import Workbench


def ingest(config: Config, project: Project, table: object = None) -> Dataset:
    """Read the config's table, or take one that is in memory, and draw each row's part."""
    with progress("Reading"):
        dataset = load_dataset(config.data, config.split, project.data_root(config.data.path), table)
    for name in config.evaluation.by:  # The report needs them only after all the training.
        find_name(name, dataset.layout.columns, "--by (evaluation.by)")
    return dataset


def scale(config: Config, dataset: Dataset) -> Preprocessor:
    """Learn the preprocessing from the training rows."""
    return fit_preprocessor(dataset, dataset.rows(TRAIN), config.features, config.scaling, sparse=True)


def split(dataset: Dataset, preprocessor: Preprocessor) -> Fold:
    """Apply the preprocessing to the training and the validation rows."""
    return Fold.of(dataset, preprocessor, dataset.rows(TRAIN), dataset.rows(VAL))


def train(config: Config, bench: Workbench, on_step: OnStep | None = None) -> list[CrossFit]:
    """Cross-fit the config's model, or each member of its blend."""
    config.check_target(bench.dataset.target)
    return cross_fit(
        [[each] for each in config.members or [config]], bench.scheme(config), bench.run, on_step
    )


def run_trials(
    configs: Sequence[Config], bench: Workbench, on_step: OnStep | None = None, *, curves: bool = True
) -> list[Trial]:
    """The steps after ingest, for one config or for several that differ only in λ."""
    if configs[0].members:
        fits = [train(config, bench, on_step) for config in configs]
    else:
        configs[0].check_target(bench.dataset.target)
        fits = [[fit] for fit in cross_fit([configs], bench.scheme(configs[0]), bench.run, on_step)]
    trials = [evaluate(config, own, bench) for config, own in zip(configs, fits, strict=True)]
    return with_curves(configs, trials, bench, on_step) if curves else trials


def finished(config: Config, trial: Trial, bench: Workbench, on_step: OnStep | None = None) -> Trial:
    """With what a model that people will use should have: its learning curve and its explanation."""
    result, predictor, dataset = trial.outcome, trial.predictor, bench.dataset
    if not (isinstance(result, Result) and predictor):
        return trial
    if not result.curves:
        (trial,) = with_curves([config], [trial], bench, on_step)
    return replace(trial, predictor=finish_trial(predictor, result, dataset))
