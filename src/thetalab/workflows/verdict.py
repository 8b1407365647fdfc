"""The verdict on a lone run, in the light of the runs that the store holds."""

from contextlib import suppress
from dataclasses import replace

from thetalab.base.errors import UserError
from thetalab.data.dataset import Dataset
from thetalab.data.options import SplitOptions
from thetalab.diagnostics.diagnosis import Diagnosis, TriedRun
from thetalab.diagnostics.split_checks import check_split
from thetalab.features.options import FeatureOptions
from thetalab.report.content.assembly import trial_report, with_notes
from thetalab.report.content.parts import Report
from thetalab.selection import review_all
from thetalab.selection.review import review
from thetalab.tracking import tags
from thetalab.tracking.records import StoredRun
from thetalab.tracking.runs.history import fetch_outcome
from thetalab.tracking.runs.test_uses import count_test_uses
from thetalab.tracking.runs.trial_records import comparable_tags
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result, Trial


def judge(workspace: Workspace, trial: Trial, dataset: Dataset | None) -> Report:
    """The report, with a verdict that takes account of the store's runs on the same rows."""
    result = trial.outcome
    if not isinstance(result, Result):
        return trial_report(workspace.composer, trial, review(result), dataset)
    report = trial_report(workspace.composer, trial, _review_in_store(workspace, result), dataset)
    return with_cautions(workspace, report, result, dataset)


def with_cautions(workspace: Workspace, report: Report, result: Result, dataset: Dataset | None) -> Report:
    """Add whether the split flatters the scores, and whether another split's test rows have been seen."""
    if dataset and result.config.get("split.name") == "random":
        columns = FeatureOptions(
            keep=result.config.get("features.keep"), drop=result.config.get("features.drop")
        )
        split = SplitOptions(val=result.config.get("split.val"), test=result.config.get("split.test"))
        report = replace(report, warnings=[*report.warnings, *check_split(dataset, columns, split).notes])
    return with_notes(report, count_test_uses(workspace, result, dataset).warnings)


def _review_in_store(workspace: Workspace, result: Result) -> Diagnosis:
    cost = f"val_{result.cost_metric}"
    others = [
        run
        for run in workspace.tracker.runs_if_reachable(comparable_tags(result))
        if cost in run.metrics and run.tags.get(tags.IDENTITY) not in (None, result.config.identity)
    ]
    best_other = []
    if others:
        # A run whose result is lost or damaged is only one reference fewer.
        with suppress(UserError):
            best_other = [fetch_outcome(workspace, min(others, key=lambda run: run.metrics[cost]))]
    diagnosis = review_all([result, *(other for other in best_other if isinstance(other, Result))])[0]
    return replace(diagnosis, tried=[TriedRun(run.params, _val_scores(run)) for run in others])


def _val_scores(run: StoredRun) -> dict[str, float]:
    return {
        name.removeprefix("val_"): value for name, value in run.metrics.items() if name.startswith("val_")
    }
