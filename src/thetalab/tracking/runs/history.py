"""Reading earlier runs back from the store."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.messages import log
from thetalab.evaluation.options import Metric, cost_metric, default_metric, merit
from thetalab.predictor.model_file import MODEL_FILE, load_predictor
from thetalab.predictor.predictor import Predictor
from thetalab.tracking import tags
from thetalab.tracking.records import RunStatus, StoredRun
from thetalab.tracking.workspace import Workspace, latest
from thetalab.training.result import Outcome, Result
from thetalab.training.result_file import RESULT_FILE, load_outcome

# Of many runs, this many of the best and of the simplest good ones are read. The rest could not be picked.
_SHORTLIST = 20


def trial_run(workspace: Workspace, run_id: str, of_sweep: str = tags.BEST_RUN) -> StoredRun:
    """The run with this id, or for a sweep the child that its tag `of_sweep` names."""
    run = workspace.tracker.run(run_id)
    if of_sweep in run.tags:
        run = workspace.tracker.run(run.tags.get(tags.CHOSEN_RUN, run.tags[of_sweep]))
    if tags.IDENTITY not in run.tags:
        raise UserError(
            f"The run {run.name!r} is neither a trial nor a finished sweep. Name one of its trials."
        )
    return run


def fit_that_chose(workspace: Workspace, run: StoredRun) -> StoredRun | None:
    """The parent run that holds this trial's model as it was refitted on all rows."""
    return next(iter(workspace.tracker.runs({tags.CHOSEN_RUN: run.run_id}, limit=1)), None)


def fetch_outcome(workspace: Workspace, run: StoredRun) -> Outcome:
    """From the cache, into which it is fetched anew if it is missing or damaged there."""
    folder = workspace.cache.folder(run.tags[tags.IDENTITY])
    # A damaged archive can raise almost anything.
    with suppress(Exception):
        return load_outcome(folder)
    workspace.tracker.download(run.run_id, RESULT_FILE, folder / RESULT_FILE)
    try:
        return load_outcome(folder)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The stored result of the run {run.name!r} is damaged. Run it again.") from error


def fetch_predictor(workspace: Workspace, address: str) -> Predictor:
    """That of a registry address, of a run, or of a sweep's best run."""
    with TemporaryDirectory() as folder:
        file = Path(folder, MODEL_FILE)
        if address.startswith("models:/"):
            workspace.tracker.download_model(address, file)
            return load_predictor(file)
        run = workspace.tracker.run(address)
        # The parent of a `fit` holds the model that was refitted on all rows.
        run = run if tags.MODEL_URI in run.tags else trial_run(workspace, address)
        if run.status != RunStatus.FINISHED:
            raise UserError(f"The run {run.name!r} did not finish, so it has no model.")
        workspace.tracker.download(run.run_id, MODEL_FILE, file)
        return load_predictor(file)


def comparable_runs(workspace: Workspace, like: str | None) -> list[StoredRun]:
    """Those that were validated on the same rows as `like`, or as the last command's here. Newest first."""
    tracker = workspace.tracker
    wanted = (
        trial_run(workspace, like).tags.get(tags.COMPARABLE) if like else latest(workspace.project).comparable
    )
    if like and not wanted:
        raise UserError(f"The run {like} failed, so nothing can be compared with it.")
    runs = tracker.runs({tags.COMPARABLE: None}, status=RunStatus.FINISHED)
    if not runs:
        raise UserError("No run has finished yet. Make one with `thetalab run`.")
    if wanted not in {run.tags[tags.COMPARABLE] for run in runs}:
        wanted = runs[0].tags[tags.COMPARABLE]
    comparable = [run for run in runs if run.tags[tags.COMPARABLE] == wanted]
    if others := len(runs) - len(comparable):
        log.info("Runs on other data or another split are left out: %d. --like RUN_ID ranks those.", others)
    return comparable


def standing_choice(workspace: Workspace, runs: Sequence[StoredRun]) -> StoredRun | None:
    """The one of these runs that a `fit` chose, unless another config has been run since."""
    by_id, last = {run.run_id: run for run in runs}, latest(workspace.project)
    fits = workspace.tracker.runs({tags.CHOSEN_RUN: None})
    chosen = [by_id[fit.tags[tags.CHOSEN_RUN]] for fit in fits if fit.tags[tags.CHOSEN_RUN] in by_id]
    if last.comparable == runs[0].tags[tags.COMPARABLE]:
        return next((run for run in chosen if run.tags[tags.IDENTITY] == last.chosen), None)
    # With no memory of the last command here, as on a teammate's machine, the newest run tells.
    same = (tags.SWEEP, tags.IDENTITY)
    return next((run for run in chosen if any(run.tags[tag] == runs[0].tags.get(tag) for tag in same)), None)


def shortlist(runs: Sequence[StoredRun], metric: Metric | None, chosen: str) -> list[StoredRun]:
    """Those that may lead the leaderboard or be picked from it, judged by what the store lists of them."""
    task = runs[0].tags[tags.TASK]
    headline = next((key[4:-4] for key in runs[0].metrics if key.endswith("_low")), default_metric(task))  # type: ignore[arg-type]
    smooth = chosen or runs[0].params.get("evaluation.cost_fp", "None") != "None"
    by: Metric = metric or (cost_metric(task) if smooth else headline)  # type: ignore[arg-type, assignment]

    def merit_of(run: StoredRun, name: str = f"val_{by}") -> float:
        return merit(by, run.metrics[name]) if name in run.metrics else -math.inf

    best_first = sorted(runs, key=merit_of, reverse=True)
    # The pick lies within a standard error of the best, which is about half way to the end of its interval.
    best, ends = (
        merit_of(best_first[0]),
        [merit_of(best_first[0], f"val_{by}_{end}") for end in ("low", "high")],
    )
    reach = min(best - min(ends), max(ends) - best) / 2 if math.isfinite(sum(ends)) else math.inf
    good = [run for run in best_first if merit_of(run) >= best - reach]
    good.sort(key=lambda run: json.loads(run.tags.get(tags.COMPLEXITY, "[]")))
    spread = good[:: 1 + len(good) // _SHORTLIST]
    kept = {run.run_id for run in (*best_first[:_SHORTLIST], *good[:_SHORTLIST], *spread)}
    return [run for run in runs if run.run_id in kept or run.tags[tags.IDENTITY] == chosen]


def results_of(workspace: Workspace, runs: Sequence[StoredRun]) -> dict[str, Result]:
    """By run id. Where a config has run more than once, its newest run stands for it."""
    newest: dict[str, tuple[str, Result]] = {}
    for run in runs:
        try:
            result = fetch_outcome(workspace, run)
        except UserError as error:
            log.warning("The run %s is left out. %s", run.run_id, error)
            continue
        if isinstance(result, Result):
            given = {key: value for key, value in result.settings.items() if value is not None}
            newest.setdefault(digest(given), (run.run_id, result))
    if not newest:
        raise UserError("None of these runs can be read. Make one with `thetalab run`.")
    return dict(newest.values())
