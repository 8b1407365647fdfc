"""The report of a run that is in the store."""

from dataclasses import replace
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.config.commands import overrides_of
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.tracking import tags
from thetalab.tracking.records import KEY_TAG
from thetalab.trial.result import Failure
from thetalab.trial.steps import ingest
from thetalab.workflows.history import fetch, trial_run
from thetalab.workflows.reporting import REPORT_FILE, report_path, write_report
from thetalab.workflows.run import judge
from thetalab.workflows.workspace import Workspace


def write_stored_report(workspace: Workspace, run_id: str, path: Path | None) -> Path:
    run = workspace.tracker.run(run_id)
    path = path or report_path(workspace, run.name, run.tags.get(KEY_TAG, run.run_id))
    # A page with test scores is not made again, since that would be another look at the test rows.
    if tags.BEST_RUN in run.tags or tags.TEST_OPENED in run.tags:
        workspace.tracker.download(run.run_id, REPORT_FILE, path)
        return path
    outcome = fetch(workspace, trial_run(workspace, run.run_id), with_model=True)
    if isinstance(outcome, Failure) and not outcome.evidence:
        raise UserError(f"That run failed before it was trained, so it has no report. {outcome.message}")
    try:
        report = judge(workspace, outcome, _same_dataset(workspace, outcome.config))
    except UserError as error:
        note = f"The features that matter and the worst mistakes are left out. {error}"
        log.warning(note)
        report = judge(workspace, outcome, None)
        report = replace(report, data_notes=[*report.data_notes, note])
    write_report(report, path)
    return path


def _same_dataset(workspace: Workspace, config: Config) -> Dataset:
    if (
        workspace.composer.compose(overrides_of(config, workspace.composer)).hashes["data"]
        != config.hashes["data"]
    ):
        raise UserError(f"{config.data.path} has changed since the run.")
    return ingest(config, workspace.project)
