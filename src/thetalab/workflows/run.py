"""One trial, outside any sweep: what `thetalab run` and the pipeline's last stage do."""

from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.base.files import copy_together
from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.report.content.assembly import final_report, with_next_steps
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, draw, page_of, report_path, write_report
from thetalab.selection.naming import run_name
from thetalab.selection.review import review
from thetalab.tracking import tags
from thetalab.tracking.records import Record, StoredRun
from thetalab.tracking.runs.final_run import FinalRun
from thetalab.tracking.runs.trial_records import dataset_info, trial_record
from thetalab.tracking.workspace import Latest, Workspace, remember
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
    key: str
    name: str


def train_unless_done(workspace: Workspace, config: Config, bench: Workbench) -> Trial:
    """Without its learning curve, so that its scores can be shown at once."""
    config.check_target(bench.dataset.target)
    trial = workspace.cache.get(config.identity)
    # A fit that shared its work is not this config's to the bit.
    if trial and not (isinstance(trial.outcome, Result) and trial.outcome.shared):
        return replace(trial, cross_fit=None)
    with progress("Training") as on_step:
        (trial,) = run_trials([config], bench, on_step, curves=False)
    return replace(trial, cross_fit=None)


def complete(workspace: Workspace, config: Config, trial: Trial, bench: Workbench) -> Trial:
    """With its learning curve and its explanation, and in the cache."""
    with progress("Evaluating") as on_step:
        trial = finished(config, trial, bench, on_step)
    workspace.cache.put(trial)
    return trial


def publish(workspace: Workspace, trial: Trial, dataset: Dataset, run: StoredRun | None = None) -> Published:
    """Log a trial that is in the cache, with its report and its model: to this run, or to its own."""
    outcome, tracker = trial.outcome, workspace.tracker
    identity, name = outcome.config.identity, run_name(outcome, workspace.composer)
    run = run or next(
        iter(tracker.runs_if_reachable({tags.IDENTITY: identity, tags.MODEL_URI: None}, 1)), None
    )
    key = run.tags[tags.KEY] if run else identity
    folder, path = workspace.cache.folder(key), report_path(workspace.project, name, key)
    report = judge(workspace, trial, dataset)
    tested = tracker.runs_if_reachable({tags.KEY: key, tags.TEST_USED: "true"})

    record = trial_record(workspace, outcome, name, report.verdict)
    record = replace(record, key=key, dataset=dataset_info(outcome.config, dataset))
    if isinstance(outcome, Result):
        remember(workspace.project, Latest(outcome.comparable))
        record = replace(record, model=workspace.relative(workspace.cache.folder(identity) / MODEL_FILE))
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
    return Published(report, path, run_id, key, name)


def publish_final(workspace: Workspace, final: Trial, dataset: Dataset) -> str | None:
    """Log the model of a search that ran elsewhere, as after `dvc pull`. Returns its run's id."""
    verdict = review(final.outcome)
    run = FinalRun.log(workspace, final, dataset, verdict)
    report = final_report(workspace.composer, final, verdict, dataset)
    run.add_report(page_of(with_next_steps(report, final.outcome, run.run_id)))
    return run.run_id


def republish_tested(workspace: Workspace, run: Record, report: Report, path: Path) -> None:
    """Replace a published run's page by one with its test scores."""
    folder = workspace.cache.folder(run.key)
    write_report(report, folder / REPORT_FILE, folder / _TESTED_REPORT, path)
    workspace.tracker.log(replace(run, files=[workspace.relative(folder / REPORT_FILE)]))
