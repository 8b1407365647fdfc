"""The DVC stages. Each script in a project's `pipelines/` calls one of these, so their names are public.

Each imports what it needs as it runs: `configure` and `track` run every time, and mostly have nothing to do.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.files import write_text
from thetalab.base.hashing import file_digest
from thetalab.base.messages import progress, talking_to_user
from thetalab.base.project import Project

if TYPE_CHECKING:
    from thetalab.config.schema import Config
    from thetalab.data.dataset import Dataset

ARTIFACTS = Path("artifacts")
CONFIG = ARTIFACTS / "config.json"
DATASET = ARTIFACTS / "dataset/dataset.npz"
PREPROCESSING = ARTIFACTS / "preprocessing.npz"
MATRICES = ARTIFACTS / "matrices/matrices.npz"
FIT = ARTIFACTS / "fit.npz"
RESULT = ARTIFACTS / "result"
# The time is kept beside the fit, so that DVC sees equal fits as equal outputs.
_SECONDS = ARTIFACTS / "fit.seconds.json"


@talking_to_user()
def configure() -> None:
    """Compose conf/ with params.yaml, check the result, and hash the data and the code."""
    from thetalab.config.pipeline_config import write_pipeline_config

    write_pipeline_config(Project.find(), CONFIG)


@talking_to_user()
def ingest() -> None:
    """Read the table, and draw each row's part."""
    from thetalab.training import steps

    _save(DATASET, steps.ingest(_config(), Project.find()))


@talking_to_user()
def scale() -> None:
    """Learn the preprocessing from the training rows alone."""
    from thetalab.training import steps

    _save(PREPROCESSING, steps.scale(_config(), _dataset()))


@talking_to_user()
def split() -> None:
    """Apply the preprocessing, and write the training and validation matrices."""
    from thetalab.training import steps

    _save(MATRICES, steps.split(_dataset(), _load(PREPROCESSING)))


@talking_to_user()
def train() -> None:
    """Fit the model: to the training matrix, or to each fold, or as each member of a blend."""
    from thetalab.training import steps
    from thetalab.training.workbench import Workbench

    config, bench = _config(), Workbench(_dataset())
    if not config.members:
        bench.adopt(config, _load(MATRICES))
    with progress("Training") as on_step:
        trainings = steps.train_members(config, bench, on_step)
    _save(FIT, [replace(training, seconds=None) for training in trainings])
    write_text(_SECONDS, json.dumps({file_digest(FIT): sum(each.seconds or 0 for each in trainings)}))


@talking_to_user()
def evaluate() -> None:
    """Score the fit on the validation rows, and write the model file, the metrics and the plots' data."""
    from thetalab.training import steps
    from thetalab.training.cache import save_trial
    from thetalab.training.plot_data import write_plot_data
    from thetalab.training.workbench import Workbench

    config, bench = _config(), Workbench(_dataset())
    trainings = _load(FIT)
    with progress("Evaluating") as on_step:
        trial = steps.finished(config, steps.evaluate(config, trainings, bench), bench, on_step)
    save_trial(trial, RESULT)
    write_plot_data(trial.outcome, ARTIFACTS)


@talking_to_user()
def track() -> None:
    """Log the result to MLflow, unless the store has it already."""
    from thetalab.tracking import tags
    from thetalab.tracking.tracker import logged_run
    from thetalab.tracking.workspace import open_workspace, remember_run

    project, identity = Project.find(), json.loads(CONFIG.read_bytes())["identity"]
    if run := logged_run(project, identity):
        remember_run(project, run.tags[tags.COMPARABLE], identity)
        return
    with open_workspace() as workspace:
        from thetalab.report import terminal
        from thetalab.training.cache import load_trial
        from thetalab.training.result import Result
        from thetalab.workflows.run import publish

        trial = load_trial(RESULT)
        # A fit that came from DVC's cache has no time.
        with suppress(OSError, ValueError, KeyError):
            if isinstance(trial.outcome, Result):
                seconds = json.loads(_SECONDS.read_bytes())[file_digest(FIT)]
                trial = replace(trial, outcome=replace(trial.outcome, seconds=seconds))
        workspace.cache.put(trial)
        terminal.print_trial(trial)
        published = publish(workspace, trial, _dataset())
    terminal.print_published(trial, published.report, published.path, published.run_id)


def _config() -> "Config":
    from thetalab.config.schema import Config

    return Config.load(CONFIG)


def _dataset() -> "Dataset":
    import thetalab.data.dataset  # noqa: F401  # It defines the records.

    dataset: Dataset = _load(DATASET)
    return dataset


def _save(path: Path, record: object) -> None:
    from thetalab.base.archive import save_record

    save_record(path, record)


def _load(path: Path) -> Any:
    from thetalab.base.archive import load_record
    from thetalab.models.families import family_names

    family_names()  # This imports each family, and so its records.
    return load_record(path)
