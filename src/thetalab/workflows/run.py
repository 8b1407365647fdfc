"""One trial, outside any sweep: what `thetalab run` and the pipeline's last stage do."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.predictor.predictor import Predictor
from thetalab.report.content import Report
from thetalab.tracking.records import KEY_TAG
from thetalab.trial.result import MODEL_FILE, Outcome, Result, Trial, load_outcome
from thetalab.trial.steps import check_task, ingest
from thetalab.trial.trained import fit_seconds
from thetalab.trial.workbench import Workbench
from thetalab.workflows.naming import run_name
from thetalab.workflows.recording import run_key, trial_record
from thetalab.workflows.reporting import REPORT_FILE, report_path, trial_report, write_report
from thetalab.workflows.review import review, rival_tags, stored_rivals
from thetalab.workflows.test_uses import other_parts_warnings
from thetalab.workflows.workspace import Workspace


@dataclass(frozen=True)
class Published:
    outcome: Outcome
    report: Report
    path: Path
    run_id: str | None


def run_one(workspace: Workspace, config: Config) -> Published:
    dataset = ingest(config, workspace.project)
    return publish(workspace, train_unless_done(workspace, config, dataset), dataset)


def train_unless_done(workspace: Workspace, config: Config, dataset: Dataset) -> Outcome:
    check_task(config, dataset.target.task)
    outcome = workspace.cache.get(config)
    # A fit that shared its work is not this config's to the bit.
    if outcome and not (isinstance(outcome, Result) and outcome.shared):
        return outcome
    with progress("Training") as on_step:
        (trial,) = Workbench(dataset).run([config], on_step)
    workspace.cache.put(trial)
    return trial.outcome


def shelve_pipeline_result(workspace: Workspace, artifacts: Path) -> tuple[Outcome, Dataset]:
    outcome, predictor = load_outcome(artifacts / "result"), None
    if isinstance(outcome, Result):
        outcome = replace(outcome, seconds=fit_seconds(artifacts / "fit.npz"))
        predictor = Predictor.load(artifacts / "result" / MODEL_FILE)
    workspace.cache.put(Trial(outcome, predictor))
    return outcome, Dataset.load(artifacts / "dataset")


def judge(workspace: Workspace, outcome: Outcome, dataset: Dataset | None) -> Report:
    """The report, with the store's comparable runs as the reference."""
    if not isinstance(outcome, Result):
        return trial_report(workspace, outcome, review(outcome), dataset)
    rivals = stored_rivals(outcome, workspace.tracker.runs_if_reachable(rival_tags(outcome)))
    report = trial_report(workspace, outcome, review(outcome, rivals), dataset)
    return replace(report, warnings=[*report.warnings, *other_parts_warnings(workspace, outcome)])


def publish(workspace: Workspace, outcome: Outcome, dataset: Dataset) -> Published:
    """Log the trial with its report and its model."""
    import thetalab.report.page  # noqa: F401  (while the store is still opening)

    report = judge(workspace, outcome, dataset)
    record = trial_record(workspace, outcome, run_name(outcome, workspace.composer), report.verdict)
    folder, path = workspace.cache.folder(record.key), report_path(workspace, record.name, record.key)
    write_report(report, folder / REPORT_FILE, path)
    experiment = {"dvc_experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
    record = replace(
        record, tags=record.tags | experiment, files=[*record.files, workspace.relative(folder / REPORT_FILE)]
    )
    if isinstance(outcome, Result):
        workspace.remember(outcome.comparable)
        record = replace(record, model=workspace.relative(folder / MODEL_FILE))
    workspace.tracker.log(record)
    logged = workspace.tracker.runs_if_reachable({KEY_TAG: run_key(outcome.config)})
    return Published(outcome, report, path, logged[0].run_id if logged else None)
