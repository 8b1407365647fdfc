"""Reading earlier runs back from the store."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest, file_digest
from thetalab.base.messages import log
from thetalab.evaluation.options import Metric, as_deviance, cost_metric, default_metric, merit
from thetalab.predictor import MODEL_FILE, Predictor, load_predictor
from thetalab.predictor.trust import open_estimators
from thetalab.resampling import sample
from thetalab.tracking import tags
from thetalab.tracking.records import RunStatus, StoredRun
from thetalab.tracking.workspace import Workspace, latest
from thetalab.training import RESULT_FILE, Outcome, Result, load_outcome

# Of many runs, this many of the best and of the simplest good ones are read. The rest could not be picked.
_SHORTLIST = 20


def trial_run(workspace: Workspace, run_id: str, of_sweep: str = tags.BEST_RUN) -> StoredRun:
    """The run that an id stands for: its own, a search's final model, or the child in a sweep's tag."""
    run = workspace.tracker.run(run_id)
    if _is_earlier_fit(run):
        return _as_final(run, workspace.tracker.run(run.tags[tags.RECOMMENDED_RUN]))
    if named := run.tags.get(tags.FINAL_RUN) or run.tags.get(of_sweep):
        run = workspace.tracker.run(named)
    if tags.IDENTITY not in run.tags:
        raise UserError(
            f"The run {run.name!r} is neither a trial nor a finished sweep. Name one of its trials."
        )
    return run


def _is_earlier_fit(run: StoredRun) -> bool:
    return tags.MODEL_URI in run.tags and tags.BEST_RUN in run.tags


def _as_final(parent: StoredRun, chosen: StoredRun) -> StoredRun:
    """In earlier releases a `fit`'s parent run held its model, and the chosen trial's run its result."""
    own = chosen.tags | parent.tags | {tags.SEARCH: ""}
    return replace(chosen, run_id=parent.run_id, name=parent.name, tags=own)


def fetch_outcome(workspace: Workspace, run: StoredRun) -> Outcome:
    """From the cache, into which it is fetched anew if it is missing or damaged there."""
    folder = workspace.cache.folder(run.tags[tags.IDENTITY])
    # A damaged archive can raise almost anything.
    with suppress(Exception):
        return load_outcome(folder)
    holder = run.tags[tags.RECOMMENDED_RUN] if _is_earlier_fit(run) else run.run_id
    workspace.tracker.download(holder, RESULT_FILE, folder / RESULT_FILE)
    try:
        return load_outcome(folder)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The stored result of the run {run.name!r} is damaged. Run it again.") from error


def fetch_predictor(workspace: Workspace, address: str) -> Predictor:
    return fetch_model(workspace, address)[0]


def fetch_model(workspace: Workspace, address: str) -> tuple[Predictor, str]:
    """That of a registry address or of the run that an id stands for, and the hash of its file."""
    with TemporaryDirectory() as folder:
        file = Path(folder, MODEL_FILE)
        if address.startswith("models:/"):
            workspace.tracker.download_model(address, file)
        else:
            run = trial_run(workspace, address)
            if run.status != RunStatus.FINISHED:
                raise UserError(f"The run {run.name!r} did not finish, so it has no model.")
            workspace.tracker.download(run.run_id, MODEL_FILE, file)
        predictor = load_predictor(file)
        if workspace.trust:  # Otherwise an estimator in it is refused once it is asked to predict.
            open_estimators(predictor.members, True)
        return predictor, file_digest(file)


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
    fits = {
        fit.tags[tags.CHOSEN_RUN]: fit for fit in tracker.runs({tags.CHOSEN_RUN: None, tags.BEST_RUN: None})
    }
    return [_as_final(fits[run.run_id], run) if run.run_id in fits else run for run in comparable]


def standing_choice(workspace: Workspace, runs: Sequence[StoredRun]) -> StoredRun | None:
    """The final model among these runs, unless another config has been run since its search."""
    finals, last = [run for run in runs if tags.SEARCH in run.tags], latest(workspace.project)
    if last.comparable == runs[0].tags[tags.COMPARABLE]:
        return next((run for run in finals if run.tags[tags.IDENTITY] == last.chosen), None)
    # With no memory of the last command here, as on a teammate's machine, the newest run tells.
    sweep = runs[0].tags.get(tags.SWEEP, "")
    return next((run for run in finals if run is runs[0] or run.tags.get(tags.SWEEP) == sweep), None)


def shortlist(runs: Sequence[StoredRun], metric: Metric | None, chosen: str) -> list[StoredRun]:
    """Those that may lead the leaderboard or be picked from it, judged by what the store lists of them."""
    task = runs[0].tags[tags.TASK]
    headline = next((key[4:-4] for key in runs[0].metrics if key.endswith("_low")), default_metric(task))  # type: ignore[arg-type]
    smooth = chosen or runs[0].params.get("evaluation.cost_fp", "None") != "None"
    by: Metric = metric or (cost_metric(task, as_deviance(headline)) if smooth else headline)  # type: ignore[arg-type, assignment]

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
    spread = [good[at] for at in sample(len(good), _SHORTLIST)]
    kept = {run.run_id for run in (*best_first[:_SHORTLIST], *good[:_SHORTLIST], *spread)}
    return [run for run in runs if run.run_id in kept or run.run_id == chosen]


def results_of(workspace: Workspace, runs: Sequence[StoredRun]) -> dict[str, Result]:
    """By run id. Where a config has run more than once, the first of its runs stands for it."""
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
