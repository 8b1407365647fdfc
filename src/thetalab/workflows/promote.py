"""Making a run the pipeline's own, scoring the test rows, and registering its model."""

import math
from dataclasses import dataclass
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.messages import log
from thetalab.base.wording import number
from thetalab.config.commands import overrides_of
from thetalab.config.overrides import write_params
from thetalab.config.schema import Config
from thetalab.report.content import Report
from thetalab.tracking import tags
from thetalab.tracking.records import Record
from thetalab.trial.final import require_test_rows
from thetalab.trial.result import Failure, Outcome, Result
from thetalab.trial.steps import ingest
from thetalab.workflows.dvc import dvc
from thetalab.workflows.history import fetch, stored_leaderboard, trial_run
from thetalab.workflows.naming import data_name, run_name, slug
from thetalab.workflows.recording import run_key
from thetalab.workflows.reporting import REPORT_FILE, with_test, write_report
from thetalab.workflows.run import publish, shelve_pipeline_result, train_unless_done
from thetalab.workflows.test_uses import Opening, open_test_rows
from thetalab.workflows.workspace import Workspace

ALIAS = "champion"

_SAME_SCORE = 1e-3


@dataclass(frozen=True)
class Promoted:
    result: Result
    opening: Opening
    report: Report
    path: Path
    name: str
    version: str


def promote(workspace: Workspace, run_id: str | None, name: str | None) -> Promoted:
    chosen = _choose(workspace, run_id)
    log.info("Promoting %s.", run_name(chosen, workspace.composer))
    config = workspace.composer.compose(overrides_of(chosen.config, workspace.composer))
    if config.hashes["data"] != chosen.config.hashes["data"]:
        raise UserError(
            f"{config.data.path} has changed since that run, so its parts would be other rows. "
            "Restore the file, or run the config again and promote the new run."
        )
    dataset = ingest(config, workspace.project)
    require_test_rows(dataset)
    result = (
        _through_pipeline(workspace, config)
        if workspace.project.has_pipeline
        else train_unless_done(workspace, config, dataset)
    )
    if isinstance(result, Failure):
        raise UserError(result.message)
    if not math.isclose(result.score, chosen.score, rel_tol=_SAME_SCORE, abs_tol=1e-9):
        log.warning("Its validation score was %s, and is now %s.", number(chosen.score), number(result.score))

    published = publish(workspace, result, dataset)
    key = run_key(config)
    opening = open_test_rows(workspace, result, dataset, key, "promote")
    report = with_test(published.report, opening.test, [opening.note])
    page = workspace.cache.folder(key) / REPORT_FILE
    write_report(report, page, published.path)
    workspace.tracker.log(Record(key, run_name(result, workspace.composer), files=[workspace.relative(page)]))
    name = name or slug("-".join([data_name(config), *config.data.target]))
    return Promoted(
        result, opening, report, published.path, name, workspace.tracker.register(key, name, ALIAS)
    )


def _choose(workspace: Workspace, run_id: str | None) -> Result:
    if run_id is None:
        return stored_leaderboard(workspace).recommended.result
    outcome = fetch(workspace, trial_run(workspace, run_id, of_sweep=tags.RECOMMENDED_RUN))
    if isinstance(outcome, Failure):
        raise UserError(f"The run {run_id} failed, so it cannot be promoted. {outcome.message}")
    return outcome


def _through_pipeline(workspace: Workspace, config: Config) -> Outcome:
    """Write params.yaml and reproduce it. If that fails, params.yaml is put back."""
    project = workspace.project
    before = project.params.read_text(encoding="utf-8")
    write_params(project.params, overrides_of(config, workspace.composer))
    try:
        if not dvc(project.root, "repro", "evaluate"):  # Tracking is left to the caller.
            raise UserError("`dvc repro` failed, as it says above. params.yaml is as it was.")
    except BaseException:
        write_text(project.params, before)
        raise
    outcome, _ = shelve_pipeline_result(workspace, project.root / "artifacts")
    return outcome
