"""`fit`: search, score the choice on the test rows, refit it on all rows, and give the evidence."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from thetalab.base.arrays import State
from thetalab.base.files import replacing, require_writable, write_text
from thetalab.base.hashing import digest
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.config.commands import overrides_of, run_command
from thetalab.evaluation.predictions import Scorecard
from thetalab.predictor.model_file import MODEL_FILE, save_predictor
from thetalab.predictor.predictor import Predictor
from thetalab.report.content.assembly import (
    trial_report,
    with_final_model,
    with_leaderboard,
    with_next_steps,
    with_notes,
    with_test,
)
from thetalab.report.content.commands import fit_command
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, page_of, write_validation_curve
from thetalab.search.batches import Deadline
from thetalab.search.choice import choose
from thetalab.search.engines import open_engine, processes_for
from thetalab.search.final import FinalModel, final_model
from thetalab.search.plan import Plan
from thetalab.search.runner import Runner
from thetalab.selection.leaderboard import Leaderboard, rank
from thetalab.selection.naming import run_name
from thetalab.tracking.records import RunStatus
from thetalab.tracking.runs.sweep_log import SweepLog
from thetalab.tracking.runs.test_uses import count_test_uses, record_test_use
from thetalab.tracking.workspace import Workspace
from thetalab.training.cache import MemoryCache
from thetalab.training.result import Result, Trial
from thetalab.training.scoring import score_test_rows
from thetalab.training.workbench import clear_workbench
from thetalab.workflows.fit_options import SEARCH_OPTIONS, FitOptions
from thetalab.workflows.fit_plan import make_plan
from thetalab.workflows.outputs import require_harmless

_FILES = (MODEL_FILE, REPORT_FILE, "summary.json")

# The shares of the budget by which the search and the refit end. The rest is for explaining and reporting.
_SEARCH_ENDS, _REFIT_ENDS = 0.45, 0.8
# On a long table that rest takes about this many times as long as reading did.
_CLOSING_OVER_READING = 1.5


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    """The final model, which knows its scores and its leaderboard."""
    board: Leaderboard
    report: Report
    test_note: str
    said: tuple[str, ...]
    """The notes that the user was given as the search began."""
    failures: list[str]
    """A sentence for each trial that failed."""
    cautions: list[str]
    """What a caller who prints no notes must still be told."""


@dataclass(frozen=True)
class _Searched:
    judged: Trial
    result: Result
    results: list[Result]
    test: Scorecard
    final: FinalModel
    failures: list[tuple[str, str]]
    cut_short: bool


def fit_table(options: FitOptions, workspace: Workspace | None) -> Fitted:
    """Without a workspace, nothing is logged or cached."""
    project = workspace.project if workspace else Project.find()
    if options.out:
        require_writable(options.out)
        for name in _FILES:
            require_harmless(options.out / name, project, [options.flags.get("data")], replaces_models=True)
    plan, notes = make_plan(options, project)
    try:
        return (
            _fit_tracked(options, plan, workspace, notes)
            if workspace
            else _fit_untracked(options, plan, notes)
        )
    finally:
        clear_workbench()


def _fit_untracked(options: FitOptions, plan: Plan, notes: list[str]) -> Fitted:
    searched = _search(options, plan, lambda engine: Runner(MemoryCache(), engine, for_blend=True))
    fitted = _present(options, plan, searched, {}, notes, "", [])
    if options.out:
        _write(options.out, fitted, page_of(fitted.report), _summary(plan, searched, fitted))
    return fitted


def _fit_tracked(options: FitOptions, plan: Plan, workspace: Workspace, notes: list[str]) -> Fitted:
    dataset, config = plan.dataset, plan.base.record
    workspace.composer = plan.composer
    name = f"{config.data_name} fit of {', '.join(dataset.target.columns)}"
    with SweepLog.open(workspace, digest(plan.key, options.choose), name) as sweep:
        description = (
            "A search by `thetalab fit`. Its artifacts hold the final model, the report and the leaderboard."
        )
        sweep.describe(
            description, [plan.configure(each.settings).record for each in plan.candidates], dataset
        )
        searched = _search(
            options, plan, lambda engine: Runner(workspace.cache, engine, sweep.add, for_blend=True)
        )
        result, folder = searched.result, sweep.folder
        uses = count_test_uses(workspace, result, dataset)
        fitted = _present(options, plan, searched, sweep.run_ids(), notes, uses.note, uses.warnings)

        sweep.add(result, again=True)
        sweep.revise_verdicts(fitted.board)
        record_test_use(workspace, sweep.child(result), result, dataset, searched.test, "fit")
        save_predictor(fitted.predictor, folder / MODEL_FILE)
        model = workspace.relative(folder / MODEL_FILE)
        sweep.log(status=RunStatus.RUNNING, files=[model], model=model)

        page = page_of(fitted.report)
        if options.out:
            _write(options.out, fitted, page, _summary(plan, searched, fitted))
        write_text(folder / REPORT_FILE, page)
        workspace.tracker.log(sweep.child(result, files=[workspace.relative(folder / REPORT_FILE)]))
        pictures = write_validation_curve(fitted.report, folder)
        sweep.finish(fitted.board, fitted.report.validation_curves, [folder / REPORT_FILE, *pictures])
        if not searched.cut_short:
            for each in searched.results:
                workspace.cache.forget_training(each.config.identity)
    return fitted


def _search(options: FitOptions, plan: Plan, make_runner: Callable[..., Runner]) -> _Searched:
    search_ends, refit_ends = _deadlines(options)
    # Starting workers and sending them the table takes about as long again as it took to come this far.
    hurried = search_ends.moment and 2 * time.time() - options.started > search_ends.moment
    processes = options.jobs or (1 if hurried else processes_for(plan.dataset))
    with open_engine(processes, options.cluster) as engine:
        runner = make_runner(engine)
        choice = choose(plan, runner, options.choose, search_ends)
        log.info("Scoring the choice on the test rows, and refitting it on all rows.")
        judged, final = final_model(plan, choice.config, runner, refit_ends)
    result = judged.outcome
    assert isinstance(result, Result)
    assert judged.predictor
    results = [result if each.config.identity == result.config.identity else each for each in choice.results]
    failures = [(run_name(each, plan.composer), each.message) for each in runner.failures]
    test = score_test_rows(judged.predictor, plan.dataset, result.metric)
    return _Searched(judged, result, results, test, final, failures, choice.cut_short)


def _deadlines(options: FitOptions) -> tuple[Deadline, Deadline]:
    """Of the search and of the refit, once the table has been read."""
    if options.budget is None:
        return Deadline(), Deadline()
    latest = options.budget - _CLOSING_OVER_READING * (time.time() - options.started)
    ends = (options.started + min(share * options.budget, latest) for share in (_SEARCH_ENDS, _REFIT_ENDS))
    return Deadline(next(ends)), Deadline(next(ends))


def _present(
    options: FitOptions,
    plan: Plan,
    searched: _Searched,
    run_ids: dict[str, str],
    notes: list[str],
    test_note: str,
    warnings: list[str],
) -> Fitted:
    result, final = searched.result, searched.final
    board = rank(searched.results, run_ids, by=plan.ranked_by, chosen=result.config.identity)
    report = trial_report(plan.composer, searched.judged, board.pick.diagnosis, plan.dataset)
    command = fit_command(options.flags, {name: getattr(options, name) for name in SEARCH_OPTIONS})
    report = with_final_model(with_notes(report, [*notes, *warnings]), result, final, plan.dataset, command)
    report = with_leaderboard(report, board, searched.failures)
    report = with_test(report, result, searched.test, [test_note] if test_note else [])
    model = str((options.out or Path()) / MODEL_FILE)
    report = with_next_steps(report, result, board.pick.run_id, model)
    # Ids and times stay out of the model file, so that one seed gives one file.
    runs = [
        {k: v for k, v in run.items() if k not in ("run_id", "fit_seconds")}
        for run in board.to_json()["runs"]
    ]
    summary = (
        result.summary()
        | final.predictor.summary
        | {"test": searched.test.summary(result.metric), "leaderboard": runs}
    )
    said = (*plan.dataset.notes, *notes)
    failed = [f"The trial {name} failed, and is left out. {why}" for name, why in searched.failures]
    cautions = list(dict.fromkeys([*notes, *report.warnings, *failed, *filter(None, [final.problem])]))
    return Fitted(replace(final.predictor, summary=summary), board, report, test_note, said, failed, cautions)


def _write(out: Path, fitted: Fitted, page: str, summary: State) -> None:
    """None of the three files is replaced until all have been written."""
    with ExitStack() as stack:
        model_file, page_file, summary_file = (stack.enter_context(replacing(out / name)) for name in _FILES)
        save_predictor(fitted.predictor, model_file)
        write_text(page_file, page)
        write_text(summary_file, json.dumps(summary, indent=2, ensure_ascii=False) + "\n")


def _summary(plan: Plan, searched: _Searched, fitted: Fitted) -> State:
    result, report, predictor = searched.result, fitted.report, fitted.predictor
    assert report.model
    return {
        "task": result.target.task,
        "target": result.target.columns,
        "classes": result.target.classes,
        "metric": result.metric,
        "model": result.model_name,
        "description": report.model.name,
        "members": predictor.summary["members"],
        "run_id": fitted.board.pick.run_id,
        "config": overrides_of(result.config, plan.composer),
        "command": run_command(result.config, plan.composer),
        "validation": result.val.summary(result.metric),
        "test": searched.test.summary(result.metric),
        "thresholds": [] if predictor.thresholds is None else predictor.thresholds.tolist(),
        "verdict": report.verdict.verdict,
        "warnings": report.warnings,
        "notes": [*report.data_notes, *report.procedure, *report.model.notes],
        "leaderboard": fitted.board.to_json(),
        "failures": dict(searched.failures),
    }
