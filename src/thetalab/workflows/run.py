"""One trial, outside any sweep: what `thetalab run` and the pipeline's last stage do."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.base.files import copy_together
from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.report.content.assembly import with_next_steps
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, draw, report_path, write_report
from thetalab.selection.naming import run_name
from thetalab.tracking import tags
from thetalab.tracking.records import Record
from thetalab.tracking.runs.trial_records import dataset_info, run_key, trial_record
from thetalab.tracking.workspace import Workspace, remember_run
from thetalab.training.result import Result, Trial
from thetalab.training.steps import finished, run_trials
from thetalab.training.workbench import Workbench
from thetalab.workflows.verdict import judge

_TESTED_REPORT = "tested.html"


@dataclass(frozen=True)
class Published:
    report: Report
    path: Path
    run_id: str | None


def train_unless_done(workspace: Workspace, config: Config, bench: Workbench) -> Trial:
    """Without its learning curve, so that its scores can be shown at once."""
    config.check(bench.dataset.target.task)
    trial = workspace.cache.get(config.identity)
    # A fit that shared its work is not this config's to the bit.
    if trial and not (isinstance(trial.outcome, Result) and trial.outcome.shared):
        return replace(trial, training=None)
    with progress("Training") as on_step:
        (trial,) = run_trials([config], bench, on_step, curves=False)
    return replace(trial, training=None)


def complete(workspace: Workspace, config: Config, trial: Trial, bench: Workbench) -> Trial:
    """With its learning curve and its explanation, and in the cache."""
    with progress("Evaluating") as on_step:
        trial = finished(config, trial, bench, on_step)
    workspace.cache.put(trial)
    return trial


def publish(workspace: Workspace, trial: Trial, dataset: Dataset) -> Published:
    """Log a trial that is in the cache, with its report and its model."""
    outcome, tracker = trial.outcome, workspace.tracker
    key, name = run_key(outcome.config), run_name(outcome, workspace.composer)
    folder, path = workspace.cache.folder(key), report_path(workspace.project, name, key)
    report = judge(workspace, trial, dataset)
    tested = tracker.runs_if_reachable({tags.KEY: key, tags.TEST_USED: "true"})

    record = trial_record(workspace, outcome, name, report.verdict)
    experiment = {tags.DVC_EXPERIMENT: given} if (given := os.environ.get("DVC_EXP_NAME")) else {}
    record = replace(record, tags=record.tags | experiment, dataset=dataset_info(outcome.config, dataset))
    if isinstance(outcome, Result):
        remember_run(workspace.project, outcome.comparable, outcome.config.identity)
        record = replace(record, model=workspace.relative(folder / MODEL_FILE))
    tracker.log(record)  # The store takes it while the plots are drawn.
    figures = draw(report)
    run_id = next((run.run_id for run in tracker.runs_if_reachable({tags.KEY: key}, limit=1)), None)
    report = with_next_steps(report, outcome, run_id)

    # The page that `promote` wrote has the test scores, and stays.
    if tested:
        tracker.download(tested[0].run_id, REPORT_FILE, path)
    elif (folder / _TESTED_REPORT).exists():
        copy_together({path: folder / _TESTED_REPORT})
    else:
        write_report(report, folder / REPORT_FILE, path, figures=figures)
        tracker.log(Record(key, name, record.status, files=[workspace.relative(folder / REPORT_FILE)]))
    return Published(report, path, run_id)


def republish_tested(workspace: Workspace, run: Record, report: Report, path: Path) -> None:
    """Replace a published run's page by one with its test scores."""
    folder = workspace.cache.folder(run.key)
    write_report(report, folder / REPORT_FILE, folder / _TESTED_REPORT, path)
    workspace.tracker.log(replace(run, files=[workspace.relative(folder / REPORT_FILE)]))
