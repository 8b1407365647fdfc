"""The report of a run that is in the store."""

from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.data.dataset import Dataset
from thetalab.predictor import Predictor
from thetalab.predictor.trust import open_estimators
from thetalab.report.content.assembly import with_next_steps, with_notes
from thetalab.report.files import REPORT_FILE, report_path, write_report
from thetalab.tracking import tags
from thetalab.tracking.runs.history import fetch_outcome, fetch_predictor, trial_run
from thetalab.tracking.workspace import Workspace
from thetalab.training import Failure, Result, Trial, finish_trial
from thetalab.workflows.outputs import require_harmless, require_page_or_nothing
from thetalab.workflows.rerun import dataset_of
from thetalab.workflows.verdict import judge


def write_stored_report(workspace: Workspace, run_id: str, path: Path | None) -> Path:
    run = workspace.tracker.run(run_id)
    path = path or report_path(workspace.project, run.name, run.tags.get(tags.KEY, run.run_id))
    require_harmless(path, workspace.project, [])
    require_page_or_nothing(path)
    # A page with test scores is not made again, since that would be another use of the test rows.
    if run.tags.keys() & {tags.BEST_RUN, tags.FINAL_RUN, tags.TEST_USED}:
        workspace.tracker.download(run.run_id, REPORT_FILE, path)
        return path
    outcome = fetch_outcome(workspace, trial_run(workspace, run.run_id))
    if isinstance(outcome, Failure):
        if not outcome.evidence:
            raise UserError(f"That run failed before it was trained, so it has no report. {outcome.message}")
        write_report(judge(workspace, Trial(outcome), None), path)
        return path
    predictor = fetch_predictor(workspace, run.run_id)
    open_estimators(predictor.members, workspace.trust)
    try:
        predictor, dataset = finish_stored(workspace, outcome, predictor)
        report = judge(workspace, Trial(outcome, predictor), dataset)
    except UserError as error:
        note = f"What needs the table's rows is left out. {error}"
        log.warning(note)
        report = judge(workspace, Trial(outcome, predictor), None)
        report = with_notes(report, [note])
    write_report(with_next_steps(report, outcome, run.run_id), path)
    return path


def finish_stored(workspace: Workspace, result: Result, predictor: Predictor) -> tuple[Predictor, Dataset]:
    """A sweep explains only the trial that it picks. Any other is explained when it is asked for."""
    _, dataset = dataset_of(workspace, result.config)
    if not result.val.predictions.are_rows_of(dataset.Y):
        raise UserError("This release reads the table differently from the one that made the run.")
    return finish_trial(predictor, result, dataset), dataset
