"""One trial, outside any sweep: what `thetalab run` and the pipeline's last stage do."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.experiment.result import MODEL_FILE, Outcome, Result, Trial, load_outcome
from thetalab.experiment.steps import check_task, ingest
from thetalab.experiment.trained import fit_seconds
from thetalab.experiment.workbench import Workbench
from thetalab.messages import progress
from thetalab.predictor import Predictor
from thetalab.report.content import Report
from thetalab.selection.lab import Lab
from thetalab.selection.naming import run_name
from thetalab.selection.openings import other_parts_warnings
from thetalab.selection.recording import run_key, trial_record
from thetalab.selection.reporting import REPORT_FILE, report_path, trial_report, write_report
from thetalab.selection.review import review, rival_tags, stored_rivals
from thetalab.tracking.records import KEY_TAG


@dataclass(frozen=True)
class Published:
    outcome: Outcome
    report: Report
    path: Path
    run_id: str | None


def run_one(lab: Lab, config: Config) -> Published:
    dataset = ingest(config, lab.project)
    return publish(lab, train_unless_done(lab, config, dataset), dataset)


def train_unless_done(lab: Lab, config: Config, dataset: Dataset) -> Outcome:
    check_task(config, dataset.target.task)
    outcome = lab.shelf.get(config)
    # A fit that shared its work is not this config's to the bit.
    if outcome and not (isinstance(outcome, Result) and outcome.shared):
        return outcome
    with progress("Training") as on_step:
        (trial,) = Workbench(dataset).run([config], on_step)
    lab.shelf.put(trial)
    return trial.outcome


def shelve_pipeline_result(lab: Lab, artifacts: Path) -> tuple[Outcome, Dataset]:
    outcome, predictor = load_outcome(artifacts / "result"), None
    if isinstance(outcome, Result):
        outcome = replace(outcome, seconds=fit_seconds(artifacts / "fit.npz"))
        predictor = Predictor.load(artifacts / "result" / MODEL_FILE)
    lab.shelf.put(Trial(outcome, predictor))
    return outcome, Dataset.load(artifacts / "dataset")


def judge(lab: Lab, outcome: Outcome, dataset: Dataset | None) -> Report:
    """The report, with the store's comparable runs as the reference."""
    if not isinstance(outcome, Result):
        return trial_report(lab, outcome, review(outcome), dataset)
    rivals = stored_rivals(outcome, lab.tracker.runs_if_reachable(rival_tags(outcome)))
    report = trial_report(lab, outcome, review(outcome, rivals), dataset)
    return replace(report, warnings=[*report.warnings, *other_parts_warnings(lab, outcome)])


def publish(lab: Lab, outcome: Outcome, dataset: Dataset) -> Published:
    """Log the trial with its report and its model."""
    import thetalab.report.page  # noqa: F401  (while the store is still opening)

    report = judge(lab, outcome, dataset)
    record = trial_record(lab, outcome, run_name(outcome, lab.composer), report.verdict)
    folder, path = lab.shelf.folder(record.key), report_path(lab, record.name, record.key)
    write_report(report, folder / REPORT_FILE, path)
    experiment = {"dvc_experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
    record = replace(
        record, tags=record.tags | experiment, files=[*record.files, lab.relative(folder / REPORT_FILE)]
    )
    if isinstance(outcome, Result):
        lab.remember(outcome.comparable)
        record = replace(record, model=lab.relative(folder / MODEL_FILE))
    lab.tracker.log(record)
    logged = lab.tracker.runs_if_reachable({KEY_TAG: run_key(outcome.config)})
    return Published(outcome, report, path, logged[0].run_id if logged else None)
