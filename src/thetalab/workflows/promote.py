"""Making a run the champion: compare it with the one that there is, adopt it, and register it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.hashing import file_digest
from thetalab.base.messages import log
from thetalab.base.wording import number
from thetalab.config.record import ConfigRecord
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor import MODEL_FILE, load_predictor
from thetalab.predictor.trust import open_estimators
from thetalab.report import terminal
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, report_path
from thetalab.tracking import tags
from thetalab.tracking.records import StoredRun
from thetalab.tracking.runs.history import fetch_outcome, fetch_predictor, trial_run
from thetalab.tracking.runs.test_uses import count_test_uses
from thetalab.tracking.workspace import Workspace
from thetalab.training import Failure, Result, Trial, Workbench, require_test_rows, score_test_rows
from thetalab.workflows.adoption import adopt
from thetalab.workflows.champion import ALIAS, find_champion
from thetalab.workflows.compare import stored_leaderboard
from thetalab.workflows.contest import Contestant, hold_contest
from thetalab.workflows.publish import complete_interrupted, publish_trial
from thetalab.workflows.rerun import dataset_of, search_that_chose
from thetalab.workflows.run import complete, train_unless_done
from thetalab.workflows.upgrade import require_upgraded


@dataclass(frozen=True)
class Challenger:
    """A model in the store, with its test score and the rows that it can be compared on."""

    key: str
    model: Contestant
    model_file: Path
    config: ConfigRecord
    """What params.yaml must say to give this model."""
    dataset: Dataset
    unseen: Predictions
    test_score: float
    test_note: str
    report_path: Path
    report: Report | None = None
    """None for the model of a search, whose own report stands."""


def promote(workspace: Workspace, run_id: str | None, name: str | None, *, force: bool = False) -> None:
    require_upgraded(workspace.project)
    run_id = run_id or stored_leaderboard(workspace).board.pick.run_id
    assert run_id
    run = trial_run(workspace, run_id, of_sweep=tags.RECOMMENDED_RUN)
    stored = fetch_outcome(workspace, run)
    if isinstance(stored, Failure):
        raise UserError(f"The run {run_id} failed, so it cannot be promoted. {stored.message}")
    log.info("Promoting %s.", run.name)
    challenger = (_final_model if tags.SEARCH in run.tags else _tested_trial)(workspace, run, stored)
    predictor, result = challenger.model
    assert result
    name, champion = find_champion(workspace, result, predictor, name)
    comparison = []
    if champion and champion.file_hash != file_digest(challenger.model_file):
        contest = hold_contest(champion.model, challenger.model, challenger.unseen, challenger.dataset)
        comparison = contest.sentences(champion.version.version)
        if (contest.challenger_is_worse or contest.obstacle) and not force:
            refusal = "The champion and params.yaml stay as they are. --force promotes it all the same."
            raise UserError("\n".join([*comparison, refusal]))
    needs_python = challenger.config.in_memory or challenger.config.has_python_estimator
    if adopted := workspace.project.has_pipeline and not needs_python:
        adopt(workspace, challenger.config, result, challenger.model_file)
    about = {
        "thetalab.table": result.config.get("data.path") or result.config.data_name,
        "thetalab.target_columns": json.dumps(result.target.columns, ensure_ascii=False),
    }
    description = f"Test {metric_label(result.metric)}: {number(challenger.test_score)}."
    version = workspace.tracker.register(challenger.key, name, ALIAS, tags=about, description=description)

    if challenger.report:
        terminal.print_warnings(challenger.report.warnings)
        terminal.print_scores(challenger.report)
    terminal.say(challenger.test_note)
    if comparison:
        terminal.say("\n" + "\n".join(comparison))
    terminal.say(f"\nRegistered version {version} as models:/{name}@{ALIAS}")
    terminal.say(f"Report: {terminal.shown(challenger.report_path)}")
    if adopted:
        terminal.say(
            "params.yaml and the pipeline's outputs now hold this model. To keep it, commit "
            "params.yaml, dvc.lock and the table's .dvc file, and run `dvc push`."
        )


def _final_model(workspace: Workspace, run: StoredRun, result: Result) -> Challenger:
    """It learned from every row, so its out-of-fold predictions speak for it, and no test row is used."""
    key, score = run.tags[tags.KEY], run.metrics[f"test_{result.metric}"]
    file, path = workspace.cache.folder(key) / MODEL_FILE, report_path(workspace.project, run.name, key)
    workspace.tracker.download(run.run_id, MODEL_FILE, file)
    model = Contestant(load_predictor(file), result)
    open_estimators(model.predictor.members, workspace.trust)
    assert model.out_of_fold
    dataset = (
        workspace.cache.table_of(key) if result.config.in_memory else dataset_of(workspace, result.config)[1]
    )
    if not model.out_of_fold.are_rows_of(dataset.Y):
        raise UserError("The release that made this run read its table differently. Fit it again.")
    if result.search:  # Earlier releases logged the page together with the model.
        complete_interrupted(workspace, run, Trial(result, model.predictor), dataset)
    workspace.tracker.download(run.run_id, REPORT_FILE, path)
    note = (
        f"It is the very model that the search made. Its test {metric_label(result.metric)} was "
        f"{number(score)}, and the test rows were not scored again."
    )
    config = result.search.config if result.search else search_that_chose(workspace, result.config)
    return Challenger(key, model, file, config, dataset, model.out_of_fold, score, note, path)


def _tested_trial(workspace: Workspace, run: StoredRun, stored: Result) -> Challenger:
    """Its own run gains the test scores. Only where today's code gives another trial is that a new run."""
    config, dataset = dataset_of(workspace, stored.config)
    require_test_rows(dataset)
    bench, is_current = Workbench(dataset), config.identity == stored.config.identity
    if is_current and not stored.shared:
        trial = Trial(stored, fetch_predictor(workspace, run.run_id))
        open_estimators(trial.members, workspace.trust)
    else:
        trial = train_unless_done(workspace, config, bench)
    trial = complete(workspace, config, trial, bench)
    result, predictor = trial.outcome, trial.predictor
    if isinstance(result, Failure):
        raise UserError(result.message)
    assert predictor
    if not math.isclose(result.score, stored.score, rel_tol=1e-3, abs_tol=1e-9):
        log.warning("Its validation score was %s, and is now %s.", number(stored.score), number(result.score))
    note = count_test_uses(workspace, result, dataset).note
    test = score_test_rows(predictor, dataset, result.metric)
    published, report = publish_trial(workspace, trial, dataset, run if is_current else None, test, note)
    model, file = Contestant(predictor, result), workspace.cache.folder(config.identity) / MODEL_FILE
    # An average of folds is stronger than the single folds that spoke on its validation rows.
    unseen = Predictions.joined([result.val.predictions, *([] if model.folds else [test.predictions])])
    score = test.scores[result.metric]
    return Challenger(
        published.key, model, file, config.record, dataset, unseen, score, note, published.path, report
    )
