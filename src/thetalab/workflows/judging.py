"""The verdict on a lone run, in the light of the runs that the store holds."""

import numpy as np

from thetalab.data.dataset import Dataset
from thetalab.evaluation.diagnosis import Reference
from thetalab.report.content import Report
from thetalab.report.gathering import trial_report, with_notes
from thetalab.selection.review import BEST_OTHER_RUN, review
from thetalab.tracking import tags
from thetalab.tracking.records import StoredRun
from thetalab.tracking.test_uses import count_test_uses
from thetalab.tracking.trial_records import comparable_tags
from thetalab.tracking.workspace import Workspace
from thetalab.trial.result import Result, Trial


def judge(workspace: Workspace, trial: Trial, dataset: Dataset | None) -> Report:
    """The report, with the store's comparable runs as the reference."""
    result = trial.outcome
    if not isinstance(result, Result):
        return trial_report(workspace.composer, trial, review(result), dataset)
    others = _references(result, workspace.tracker.runs_if_reachable(comparable_tags(result)))
    report = trial_report(workspace.composer, trial, review(result, others), dataset)
    return with_notes(report, count_test_uses(workspace, result, dataset).warnings)


def _references(result: Result, runs: list[StoredRun]) -> list[Reference]:
    name = f"val_{result.metric}"
    return [
        Reference(run.metrics[name], BEST_OTHER_RUN, run.metrics.get(f"train_{result.metric}", np.nan))
        for run in runs
        if name in run.metrics and run.tags.get(tags.IDENTITY) != result.config.identity
    ]
