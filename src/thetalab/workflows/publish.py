"""Logging a model that stands alone, with its report: a single trial, or a search's final model."""

from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.base.files import copy_together, write_text
from thetalab.config.commands import params_of, run_command
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.scorecard import Scorecard
from thetalab.predictor import MODEL_FILE
from thetalab.report.content.assembly import final_report, with_next_steps, with_test
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, draw, page_of, report_path, write_report
from thetalab.selection import run_name
from thetalab.selection.review import review
from thetalab.tracking import tags
from thetalab.tracking.records import Record, StoredRun
from thetalab.tracking.runs.test_uses import with_test_use
from thetalab.tracking.runs.trial_records import trial_record, with_verdict
from thetalab.tracking.workspace import Latest, Workspace, remember
from thetalab.training import Result, Trial
from thetalab.workflows.verdict import judge


@dataclass(frozen=True)
class Published:
    key: str
    name: str
    run_id: str | None
    """None while the store is out of reach."""
    path: Path
    """Of its page among the project's reports."""


def publish_trial(
    workspace: Workspace,
    trial: Trial,
    dataset: Dataset,
    run: StoredRun | None = None,
    test: Scorecard | None = None,
    test_note: str = "",
) -> tuple[Published, Report]:
    """Log a trial that is in the cache, with its report and its model: to this run, or to its own."""
    outcome, tracker, identity = trial.outcome, workspace.tracker, trial.outcome.config.identity
    run = run or tracker.newest({tags.IDENTITY: identity, tags.MODEL_URI: None})
    key, name = run.tags[tags.KEY] if run else identity, run_name(outcome, workspace.composer)
    report = judge(workspace, trial, dataset)
    record = with_verdict(trial_record(workspace, outcome, dataset, key, name), report.verdict)
    if isinstance(outcome, Result):
        remember(workspace.project, Latest(outcome.comparable))
        record = replace(record, model=workspace.cache.folder(identity) / MODEL_FILE)
        if test:
            record = with_test_use(record, outcome, dataset, test, "promote")
            report = with_test(report, outcome, test, [test_note])
    tracker.log(record)  # The store takes it while the plots are drawn.
    figures, published = draw(report), _published(workspace, record)
    report = with_next_steps(report, outcome, published.run_id)

    # The page that `promote` wrote has the test scores, and stays. A copy outlasts an outage of the store.
    page, tested = (workspace.cache.folder(key) / file for file in (REPORT_FILE, "tested.html"))
    if not test and run and tags.TEST_USED in run.tags:
        tracker.download(run.run_id, REPORT_FILE, published.path)
    elif not test and tested.exists():
        copy_together({published.path: tested})
    else:
        write_report(report, page, published.path, *([tested] if test else []), figures=figures)
        tracker.log(Record(key, name, record.status, files=[page]))
    return published, report


def publish_final(
    workspace: Workspace, final: Trial, dataset: Dataset, verdict: Diagnosis, chosen: str = ""
) -> Published:
    """Log it under its file's hash. `chosen` is the key of the trial's run, and `seal_final` must follow."""
    result = final.outcome
    assert isinstance(result, Result)
    assert result.search
    key, config = workspace.cache.put_final(final), result.search.config
    record = trial_record(
        workspace, result, dataset, key, f"{config.data_name} {result.model_name} {key[:8]}"
    )
    own = {
        tags.IDENTITY: key,
        tags.SEARCH: config.identity,
        "command": run_command(config, workspace.composer),
    }
    record = replace(
        record,
        params=params_of(config),
        tags=record.tags | own,
        run_tags={tags.CHOSEN_RUN: chosen} if chosen else {},
    )
    record = with_test_use(with_verdict(record, verdict), result, dataset, result.search.test, "fit")
    workspace.tracker.log(record)
    remember(workspace.project, Latest(result.comparable, key))
    run = _published(workspace, record)
    # The store takes the model while the page is drawn.
    workspace.tracker.log(Record(key, run.name, model=workspace.cache.folder(key) / MODEL_FILE))
    return run


def seal_final(workspace: Workspace, run: Published, page: str) -> None:
    """Give a final model's run its report. From then on the store takes no change to that run."""
    file = workspace.cache.folder(run.key) / REPORT_FILE
    write_text(file, page)
    workspace.tracker.log(Record(run.key, run.name, files=[file]))
    workspace.tracker.log(Record(run.key, run.name, tags={tags.REPORTED: "true"}))


def publish_pulled(workspace: Workspace, final: Trial, dataset: Dataset) -> str | None:
    """Log the model of a search that ran elsewhere, as after `dvc pull`. Returns its run's id."""
    run = publish_final(workspace, final, dataset, review(final.outcome))
    seal_final(workspace, run, _page_without_search(workspace, final, dataset, run.run_id))
    return run.run_id


def complete_interrupted(workspace: Workspace, run: StoredRun, final: Trial, dataset: Dataset) -> None:
    """Give a final model's run the model and a page, if its search was stopped before it had logged them.

    The run is not sealed, so that the search can still give it the page with the leaderboard.
    """
    if tags.REPORTED not in run.tags:
        folder = workspace.cache.folder(run.tags[tags.KEY])
        write_text(folder / REPORT_FILE, _page_without_search(workspace, final, dataset, run.run_id))
        workspace.tracker.log(
            Record(run.tags[tags.KEY], run.name, files=[folder / REPORT_FILE], model=folder / MODEL_FILE)
        )


def _page_without_search(workspace: Workspace, final: Trial, dataset: Dataset, run_id: str | None) -> str:
    report = final_report(workspace.composer, final, review(final.outcome), dataset)
    return page_of(with_next_steps(report, final.outcome, run_id))


def _published(workspace: Workspace, record: Record) -> Published:
    run = workspace.tracker.newest({tags.KEY: record.key})
    path = report_path(workspace.project, record.name, record.key)
    return Published(record.key, record.name, run.run_id if run else None, path)
