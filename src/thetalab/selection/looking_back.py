"""The report of a run that is in the store."""

from dataclasses import replace
from pathlib import Path

from thetalab.config.commands import overrides_of
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.errors import UserError
from thetalab.experiment.result import Failure
from thetalab.experiment.steps import ingest
from thetalab.messages import log
from thetalab.selection import tags
from thetalab.selection.history import fetch, trial_run
from thetalab.selection.lab import Lab
from thetalab.selection.reporting import REPORT_FILE, report_path, write_report
from thetalab.selection.single import judge
from thetalab.tracking.records import KEY_TAG


def write_stored_report(lab: Lab, run_id: str, path: Path | None) -> Path:
    run = lab.tracker.run(run_id)
    path = path or report_path(lab, run.name, run.tags.get(KEY_TAG, run.run_id))
    # A page with test scores is not made again, since that would be another look at the test rows.
    if tags.BEST_RUN in run.tags or tags.TEST_OPENED in run.tags:
        lab.tracker.download(run.run_id, REPORT_FILE, path)
        return path
    outcome = fetch(lab, trial_run(lab, run.run_id), with_model=True)
    if isinstance(outcome, Failure) and not outcome.evidence:
        raise UserError(f"That run failed before it was trained, so it has no report. {outcome.message}")
    try:
        report = judge(lab, outcome, _same_dataset(lab, outcome.config))
    except UserError as error:
        note = f"The features that matter and the worst mistakes are left out. {error}"
        log.warning(note)
        report = judge(lab, outcome, None)
        report = replace(report, data_notes=[*report.data_notes, note])
    write_report(report, path)
    return path


def _same_dataset(lab: Lab, config: Config) -> Dataset:
    if lab.composer.compose(overrides_of(config, lab.composer)).hashes["data"] != config.hashes["data"]:
        raise UserError(f"{config.data.path} has changed since the run.")
    return ingest(config, lab.project)
