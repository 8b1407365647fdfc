"""The DVC stages. Each script in a project's `pipelines/` calls one of these, so their names are public.

Each imports what it needs as it runs: `configure` and `track` run every time, and mostly have nothing to do.
"""

import gc
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.files import write_text
from thetalab.base.hashing import file_digest
from thetalab.base.messages import progress, talking_to_user
from thetalab.base.project import ARTIFACTS, FIT, RESULT, Project
from thetalab.workflows.dvc import HANDED, record_table

if TYPE_CHECKING:
    from thetalab.config.schema import Config

CONFIG = ARTIFACTS / "config.json"
DATASET = ARTIFACTS / "dataset/dataset.npz"
PREPROCESSING = ARTIFACTS / "preprocessing.npz"
MATRICES = ARTIFACTS / "matrices/matrices.npz"
# The time is kept beside the fit, so that DVC sees equal fits as equal outputs.
_SECONDS = ARTIFACTS / "fit.seconds.json"


def _stage(work: Callable[[], None]) -> Callable[[], None]:
    """`promote` hands a stage the outputs of the model that it adopts, and the stage only copies them."""

    @wraps(work)
    @talking_to_user()
    def run() -> None:
        gc.set_threshold(100_000)  # A stage's imports make many objects and free few.
        if (handed := os.environ.get(HANDED)) and Path(handed, work.__name__).is_dir():
            shutil.copytree(Path(handed, work.__name__, ARTIFACTS), ARTIFACTS, dirs_exist_ok=True)
        else:
            work()
        gc.freeze()  # Or Python would search them all for garbage as it exits.

    return run


@_stage
def configure() -> None:
    """Compose conf/ with params.yaml, hash the data and the code, and tell DVC of a changed table."""
    from thetalab.config.pipeline_config import write_pipeline_config

    project = Project.find()
    for table in write_pipeline_config(project, CONFIG):
        record_table(project, table)


@_stage
def ingest() -> None:
    """Read the table, and draw each row's part."""
    from thetalab.training import steps

    _save(DATASET, steps.ingest(_config(), Project.find()))


@_stage
def scale() -> None:
    """Learn the preprocessing from the training rows alone."""
    from thetalab.training import steps

    _save(PREPROCESSING, steps.scale(_config(), _load(DATASET)))


@_stage
def split() -> None:
    """Apply the preprocessing, and write the training and validation matrices."""
    from thetalab.training import steps

    _save(MATRICES, steps.split(_load(DATASET), _load(PREPROCESSING)))


@_stage
def train() -> None:
    """Fit the model: to the training matrix, to each fold, for each member of a blend, or by a search."""
    from thetalab.predictor.trust import Ledger
    from thetalab.training import Workbench, steps

    config = _config()
    if config.is_search:
        _search(config)
        return
    bench = Workbench(_load(DATASET))
    if not config.members:
        bench.adopt(config, _load(MATRICES))
    with progress("Training") as on_step:
        fits = steps.train(config, bench, on_step)
    Ledger(Project.find()).add(member for fit in fits for member in fit.members)
    _save(FIT, [replace(fit, seconds=None, fold_members=()) for fit in fits])
    write_text(_SECONDS, json.dumps({file_digest(FIT): sum(fit.seconds or 0 for fit in fits)}))


@_stage
def evaluate() -> None:
    """Score the fit on the validation rows, and write the model file, the metrics and the plots' data."""
    from thetalab.predictor.trust import Ledger
    from thetalab.training import Workbench, save_trial, steps, write_plot_data

    config, trained = _config(), _load(FIT)
    if config.is_search:  # It has judged its model already.
        trial = trained
    else:
        bench, ledger = Workbench(_load(DATASET)), Ledger(Project.find())
        with progress("Evaluating") as on_step:
            # An estimator that `dvc pull` brought is not opened. The config gives the same one again.
            if not ledger.vouch_for(member for fit in trained for member in fit.members):
                trained = [replace(fit, seconds=None) for fit in steps.train(config, bench, on_step)]
                ledger.add(member for fit in trained for member in fit.members)
            trial = steps.finished(config, steps.evaluate(config, trained, bench), bench, on_step)
    save_trial(trial, RESULT)
    write_plot_data(trial.outcome, ARTIFACTS)


@_stage
def track() -> None:
    """Log the result to MLflow, unless the store has it already."""
    from thetalab.tracking import tags
    from thetalab.tracking.records import RunStatus
    from thetalab.tracking.workspace import Latest, open_workspace, remember

    config = json.loads(CONFIG.read_bytes())
    is_search = "search" in config["hashes"]
    key = file_digest(RESULT / "model.npz") if is_search else config["identity"]
    wanted = {tags.MODEL_HASH: key} if is_search else {tags.IDENTITY: key, tags.MODEL_URI: None}
    with open_workspace(idle=True) as workspace:
        if run := workspace.tracker.newest(wanted, status=RunStatus.FINISHED):
            remember(workspace.project, Latest(run.tags.get(tags.COMPARABLE, ""), key if is_search else ""))
            return
        # A search logs its own model, and those records may be waiting for the store.
        if is_search and workspace.tracker.failed:
            return
        workspace.tracker.connect()
        from thetalab.predictor.trust import Ledger
        from thetalab.report import terminal
        from thetalab.training import Result, load_trial
        from thetalab.workflows.publish import publish_pulled, publish_trial

        trial = load_trial(RESULT)
        Ledger(workspace.project).vouch_for(trial.members)
        if is_search:
            terminal.say(f"Run: {publish_pulled(workspace, trial, _load(DATASET)) or 'not logged yet'}")
            return
        # A fit that came from DVC's cache has no time.
        with suppress(OSError, ValueError, KeyError):
            if isinstance(trial.outcome, Result):
                seconds = json.loads(_SECONDS.read_bytes())[file_digest(FIT)]
                trial = replace(trial, outcome=replace(trial.outcome, seconds=seconds))
        workspace.cache.put(trial)
        terminal.print_trial(trial)
        published, report = publish_trial(workspace, trial, _load(DATASET))
    terminal.print_published(trial, report, published.path, published.run_id)


def _search(config: "Config") -> None:
    from thetalab.tracking.workspace import open_workspace

    with open_workspace() as workspace:
        from thetalab.training import Trial
        from thetalab.workflows.fit_options import FitOptions
        from thetalab.workflows.search import search_config

        found = search_config(workspace, config, _load(DATASET), FitOptions(out=RESULT, own_process=True))
        _save(FIT, Trial(replace(found.result, seconds=None), found.predictor))


def _config() -> "Config":
    from thetalab.config.schema import Config

    return Config.load(CONFIG)


def _save(path: Path, record: object) -> None:
    from thetalab.base.archive import save_record

    save_record(path, record)


def _load(path: Path) -> Any:
    """Its records are known once their modules are imported, as all but the models' are by each stage."""
    from thetalab.base.archive import load_record
    from thetalab.models import family_names

    family_names()  # This imports each family.
    return load_record(path)
