"""Making a run the pipeline's own, scoring the test rows, and registering its model."""

import math
from dataclasses import dataclass
from pathlib import Path

from thetalab.config.commands import overrides_of
from thetalab.config.overrides import write_params
from thetalab.config.schema import Config
from thetalab.errors import UserError
from thetalab.evaluation.wording import number
from thetalab.experiment.final import require_test_rows
from thetalab.experiment.pipeline import dvc
from thetalab.experiment.result import Failure, Outcome, Result
from thetalab.experiment.steps import ingest
from thetalab.files import write_text
from thetalab.messages import log
from thetalab.report.content import Report
from thetalab.selection import tags
from thetalab.selection.history import fetch, stored_leaderboard, trial_run
from thetalab.selection.lab import Lab
from thetalab.selection.naming import data_name, run_name, slug
from thetalab.selection.openings import Opening, open_test_rows
from thetalab.selection.recording import run_key
from thetalab.selection.reporting import REPORT_FILE, with_test, write_report
from thetalab.selection.single import publish, shelve_pipeline_result, train_unless_done
from thetalab.tracking.records import Record

ALIAS = "champion"

_SAME_SCORE = 1e-3


@dataclass(frozen=True)
class Promoted:
    result: Result
    opening: Opening
    report: Report
    path: Path
    name: str
    version: str


def promote(lab: Lab, run_id: str | None, name: str | None) -> Promoted:
    chosen = _choose(lab, run_id)
    log.info("Promoting %s.", run_name(chosen, lab.composer))
    config = lab.composer.compose(overrides_of(chosen.config, lab.composer))
    if config.hashes["data"] != chosen.config.hashes["data"]:
        raise UserError(
            f"{config.data.path} has changed since that run, so its parts would be other rows. "
            "Restore the file, or run the config again and promote the new run."
        )
    dataset = ingest(config, lab.project)
    require_test_rows(dataset)
    result = (
        _through_pipeline(lab, config)
        if lab.project.has_pipeline
        else train_unless_done(lab, config, dataset)
    )
    if isinstance(result, Failure):
        raise UserError(result.message)
    if not math.isclose(result.score, chosen.score, rel_tol=_SAME_SCORE, abs_tol=1e-9):
        log.warning("Its validation score was %s, and is now %s.", number(chosen.score), number(result.score))

    published = publish(lab, result, dataset)
    key = run_key(config)
    opening = open_test_rows(lab, result, dataset, key, "promote")
    report = with_test(published.report, opening.test, [opening.note])
    page = lab.shelf.folder(key) / REPORT_FILE
    write_report(report, page, published.path)
    lab.tracker.log(Record(key, run_name(result, lab.composer), files=[lab.relative(page)]))
    name = name or slug("-".join([data_name(config), *config.data.target]))
    return Promoted(result, opening, report, published.path, name, lab.tracker.register(key, name, ALIAS))


def _choose(lab: Lab, run_id: str | None) -> Result:
    if run_id is None:
        return stored_leaderboard(lab).recommended.result
    outcome = fetch(lab, trial_run(lab, run_id, of_sweep=tags.RECOMMENDED_RUN))
    if isinstance(outcome, Failure):
        raise UserError(f"The run {run_id} failed, so it cannot be promoted. {outcome.message}")
    return outcome


def _through_pipeline(lab: Lab, config: Config) -> Outcome:
    """Write params.yaml and reproduce it. If that fails, params.yaml is put back."""
    project = lab.project
    before = project.params.read_text(encoding="utf-8")
    write_params(project.params, overrides_of(config, lab.composer))
    try:
        if not dvc(project.root, "repro", "evaluate"):  # Tracking is left to the caller.
            raise UserError("`dvc repro` failed, as it says above. params.yaml is as it was.")
    except BaseException:
        write_text(project.params, before)
        raise
    outcome, _ = shelve_pipeline_result(lab, project.root / "artifacts")
    return outcome
