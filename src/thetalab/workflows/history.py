"""Reading earlier runs back from the store."""

from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.messages import log
from thetalab.config.commands import flatten
from thetalab.evaluation.options import Metric
from thetalab.tracking import tags
from thetalab.tracking.records import MODEL_TAG, StoredRun
from thetalab.trial.result import MODEL_FILE, RESULT_FILE, Outcome, Result, load_outcome
from thetalab.workflows.leaderboard import Leaderboard, rank
from thetalab.workflows.workspace import Workspace


def trial_run(workspace: Workspace, run_id: str, of_sweep: str = tags.BEST_RUN) -> StoredRun:
    """The run with this id, or for a sweep the child that its tag `of_sweep` names."""
    run = workspace.tracker.run(run_id)
    if of_sweep in run.tags:
        run = workspace.tracker.run(run.tags[of_sweep])
    if tags.IDENTITY not in run.tags:
        raise UserError(
            f"The run {run.name!r} is neither a trial nor a finished sweep. Name one of its trials."
        )
    return run


def fetch(workspace: Workspace, run: StoredRun, *, with_model: bool = False) -> Outcome:
    """From the shelf, where a run from another machine is put first."""
    folder = workspace.cache.folder(run.tags[tags.IDENTITY])
    for name in (MODEL_FILE, RESULT_FILE) if with_model and run.status == "FINISHED" else (RESULT_FILE,):
        if not (folder / name).exists():
            workspace.tracker.download(run.run_id, name, folder / name)
    return load_outcome(folder)


def stored_leaderboard(
    workspace: Workspace, metric: Metric | None = None, like: str | None = None
) -> Leaderboard:
    """Of the runs that were validated on the same rows as `like`, or as the last command's here."""
    runs = [
        run for run in workspace.tracker.runs({}) if tags.COMPARABLE in run.tags and run.status == "FINISHED"
    ]
    if not runs:
        raise UserError("No run has finished yet. Make one with `thetalab run`.")
    wanted = trial_run(workspace, like).tags.get(tags.COMPARABLE) if like else workspace.last_comparable()
    if like and not wanted:
        raise UserError(f"The run {like} failed, so nothing can be compared with it.")
    if wanted not in {run.tags[tags.COMPARABLE] for run in runs}:
        wanted = runs[0].tags[tags.COMPARABLE]
    comparable = [run for run in runs if run.tags[tags.COMPARABLE] == wanted]
    if others := len(runs) - len(comparable):
        log.info("Runs on other data or another split are left out: %d. --like RUN_ID ranks those.", others)

    # A config may have run in several sweeps, or under older code. Its newest run stands for it.
    newest: dict[str, tuple[Result, str]] = {}
    for run in comparable:
        if isinstance(result := fetch(workspace, run), Result):
            settings = flatten(result.config) | {"model": result.model_name}
            given = {key: value for key, value in settings.items() if value is not None}
            newest.setdefault(digest(given), (result, run.run_id))
    run_ids = {result.config.identity: run_id for result, run_id in newest.values()}
    return rank([result for result, _ in newest.values()], run_ids, metric)


def download_model(workspace: Workspace, address: str, target: Path) -> None:
    """That of a registry address, of a run, or of a sweep's best run."""
    if address.startswith("models:/"):
        workspace.tracker.download_model(address, target)
        return
    run = workspace.tracker.run(address)
    # The parent of a `fit` holds the model that was refitted on all rows.
    run = run if MODEL_TAG in run.tags else trial_run(workspace, address)
    if run.status != "FINISHED":
        raise UserError(f"The run {run.name!r} did not finish, so it has no model.")
    workspace.tracker.download(run.run_id, MODEL_FILE, target)
