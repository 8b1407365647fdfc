"""Making a run the champion: compare it with the one that there is, adopt its settings, and register it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.messages import log
from thetalab.base.wording import number
from thetalab.config.commands import overrides_of
from thetalab.config.overrides import write_params
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.report.content.assembly import with_test
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, report_path
from thetalab.selection.naming import run_name
from thetalab.tracking import tags
from thetalab.tracking.records import Record, StoredRun
from thetalab.tracking.runs.history import fetch_outcome, fetch_predictor, fit_that_chose, trial_run
from thetalab.tracking.runs.test_uses import count_test_uses, record_test_use
from thetalab.tracking.runs.trial_records import run_key
from thetalab.tracking.workspace import Workspace
from thetalab.training.result import Failure, Result
from thetalab.training.scoring import require_test_rows, score_test_rows
from thetalab.training.workbench import Workbench
from thetalab.workflows.champion import ALIAS, Champion, Contest, find_champion, hold_contest
from thetalab.workflows.compare import stored_leaderboard
from thetalab.workflows.dvc import dvc
from thetalab.workflows.rerun import dataset_of, was_in_memory
from thetalab.workflows.run import complete, publish, republish_tested, train_unless_done
from thetalab.workflows.upgrade import require_upgraded

_SAME_SCORE = 1e-3


@dataclass(frozen=True)
class Promoted:
    name: str
    version: str
    contest: Contest | None
    report: Report | None
    """None after a `fit`, whose own report stands."""
    path: Path
    test_note: str
    wrote_params: bool


def promote(workspace: Workspace, run_id: str | None, name: str | None, *, force: bool = False) -> Promoted:
    require_upgraded(workspace.project)
    run_id = run_id or stored_leaderboard(workspace).board.pick.run_id
    assert run_id
    run = trial_run(workspace, run_id, of_sweep=tags.RECOMMENDED_RUN)
    chosen = fetch_outcome(workspace, run)
    if isinstance(chosen, Failure):
        raise UserError(f"The run {run_id} failed, so it cannot be promoted. {chosen.message}")
    log.info("Promoting %s.", run_name(chosen, workspace.composer))
    if fit := fit_that_chose(workspace, run):
        return _promote_fit(workspace, chosen, run, fit, name, force)
    return _promote_trial(workspace, chosen, name, force)


def _promote_trial(workspace: Workspace, chosen: Result, name: str | None, force: bool) -> Promoted:
    config, dataset = dataset_of(workspace, chosen.config)
    require_test_rows(dataset)
    bench = Workbench(dataset)
    trial = complete(workspace, config, train_unless_done(workspace, config, bench), bench)
    result, predictor = trial.outcome, trial.predictor
    if isinstance(result, Failure):
        raise UserError(result.message)
    assert predictor
    name, champion = find_champion(workspace, result, predictor, name)
    if not math.isclose(result.score, chosen.score, rel_tol=_SAME_SCORE, abs_tol=1e-9):
        log.warning("Its validation score was %s, and is now %s.", number(chosen.score), number(result.score))

    run = Record(run_key(result.config), run_name(result, workspace.composer))
    uses = count_test_uses(workspace, result, dataset)
    published = publish(workspace, trial, dataset)
    test = score_test_rows(predictor, dataset, result.metric)
    record_test_use(workspace, run, result, dataset, test, "promote")
    report = with_test(published.report, result, test, [uses.note])
    republish_tested(workspace, run, report, published.path)

    contest = _contest(
        champion, run.key, result.val.answers.followed_by(test.answers), dataset, result, force
    )
    wrote_params = _adopt(workspace, config)
    version = _register(workspace, run.key, name, result, test.scores[result.metric])
    return Promoted(name, version, contest, report, published.path, uses.note, wrote_params)


def _promote_fit(
    workspace: Workspace, chosen: Result, run: StoredRun, fit: StoredRun, name: str | None, force: bool
) -> Promoted:
    """Its model learned from every row, so its out-of-fold answers speak for it, and no test row is used."""
    key = fit.tags[tags.KEY]
    name, champion = find_champion(workspace, chosen, fetch_predictor(workspace, fit.run_id), name)
    if was_in_memory(chosen.config):
        obstacle = "the challenger's table was given in Python, and is in no file."
        contest, wrote_params = (
            Contest(champion.version.version, obstacle=obstacle) if champion else None,
            False,
        )
    else:
        config, dataset = dataset_of(workspace, chosen.config)
        contest = _contest(champion, key, chosen.val.answers, dataset, chosen, force)
        wrote_params = _adopt(workspace, config)
    score = run.metrics[f"test_{chosen.metric}"]
    version = _register(workspace, key, name, chosen, score)
    path = report_path(workspace.project, fit.name, key)
    workspace.tracker.download(fit.run_id, REPORT_FILE, path)
    note = (
        f"It is the very model that `fit` wrote. Its test {metric_label(chosen.metric)} was {number(score)}, "
        "and the test rows were not scored again."
    )
    return Promoted(name, version, contest, None, path, note, wrote_params)


def _contest(
    champion: Champion | None,
    key: str,
    challenger: Predictions,
    dataset: Dataset,
    result: Result,
    force: bool,
) -> Contest | None:
    if champion is None or champion.version.tags.get(tags.KEY) == key:
        return None
    contest = hold_contest(champion, challenger, dataset, result.metric, result.config.costs)
    if contest.challenger_is_worse and not force:
        refusal = "The champion and params.yaml stay as they are. --force promotes it all the same."
        raise UserError("\n".join([*contest.sentences(), refusal]))
    return contest


def _adopt(workspace: Workspace, config: Config) -> bool:
    """In a project, write params.yaml and reproduce it. If that fails, params.yaml is put back."""
    project = workspace.project
    if not project.has_pipeline:
        return False
    before = project.params.read_text(encoding="utf-8")
    write_params(project.params, overrides_of(config.record, workspace.composer))
    try:
        workspace.tracker.wait()  # The last stage then finds the run logged.
        if not dvc(project.root, "repro", "track"):
            raise UserError("`dvc repro` failed, as it says above. params.yaml is as it was.")
    except BaseException:
        write_text(project.params, before)
        raise
    return True


def _register(workspace: Workspace, key: str, name: str, result: Result, test_score: float) -> str:
    about = {
        tags.TABLE: result.config.get("data.path") or result.config.data_name,
        tags.TARGET_COLUMNS: json.dumps(result.target.columns, ensure_ascii=False),
        f"test_{result.metric}": f"{test_score:.6g}",
    }
    description = f"Test {metric_label(result.metric)}: {number(test_score)}."
    return workspace.tracker.register(key, name, ALIAS, tags=about, description=description)
