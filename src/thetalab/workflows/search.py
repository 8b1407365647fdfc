"""`model=search`, with its runs and its report: what `fit`, `run` and the `train` stage all do for it."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from thetalab.base.archive import save_record
from thetalab.base.files import write_text
from thetalab.base.forks import CAN_FORK
from thetalab.base.threads import load_scipy
from thetalab.config.record import IN_PYTHON
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.split_checks import check_split
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor import MODEL_FILE, Predictor
from thetalab.report import terminal
from thetalab.report.content.assembly import final_report, with_leaderboard, with_next_steps
from thetalab.report.content.commands import fit_command
from thetalab.report.content.parts import Report
from thetalab.report.content.words import task_in_words
from thetalab.report.files import REPORT_FILE, page_of
from thetalab.search.budget import Budget
from thetalab.search.engines import open_engine, processes_for
from thetalab.search.plan import Plan
from thetalab.search.runner import Runner
from thetalab.search.search import Searched, search
from thetalab.selection import Leaderboard, run_name
from thetalab.tracking.runs.sweep_log import SweepLog
from thetalab.tracking.runs.test_uses import count_test_uses
from thetalab.tracking.workspace import Workspace
from thetalab.training import TABLE_FILE, MemoryCache, Result, clear_workbench, require_test_rows
from thetalab.training.cache import RememberingCache
from thetalab.training.rehearsal import rehearse, runs_in_workers
from thetalab.workflows.choice_notes import choice_notes
from thetalab.workflows.fit_options import SEARCH_OPTIONS, FitOptions
from thetalab.workflows.publish import publish_final, seal_final


@dataclass(frozen=True)
class SearchReport:
    result: Result
    predictor: Predictor
    board: Leaderboard
    report: Report
    failures: list[tuple[str, str]]
    """Each failed trial, and why it failed."""
    said: list[str]
    """What the user was told as the search began."""
    test_note: str
    path: Path | None
    """Where its page belongs among the project's reports, if it was logged."""

    @cached_property
    def page(self) -> str:
        return page_of(self.report)

    @property
    def later_notes(self) -> list[str]:
        failed = (_left_out(name, why) for name, why in self.failures)
        return [*(note for note in self.report.data_notes if note not in self.said), *failed]

    def print(self, page_file: Path) -> None:
        terminal.print_notes(self.later_notes)
        terminal.print_search(self.board, self.report, page_file, self.test_note)

    @property
    def cautions(self) -> list[str]:
        """For a caller who prints no report: how the table was read, and what to beware of."""
        assert self.result.search
        found = [*self.said, *self.later_notes, *self.report.warnings, self.result.search.problem]
        return list(dict.fromkeys(filter(None, found)))


def search_config(
    workspace: Workspace, config: Config, dataset: Dataset, options: FitOptions
) -> SearchReport:
    """Search and print, for a config that names its split itself."""
    notes = check_split(dataset, config.features, config.split).notes if config.split.name == "random" else []
    found = run_search(Plan(workspace.composer, config, dataset), notes, options, workspace)
    assert found.path
    write_text(found.path, found.page)
    found.print(found.path)
    return found


def run_search(
    plan: Plan, notes: list[str], options: FitOptions, workspace: Workspace | None
) -> SearchReport:
    """`notes` are on the split. Without a workspace, nothing is logged or cached."""
    dataset = plan.dataset
    _require_searchable(plan)
    said = [*dataset.notes, *notes, f"The task is {task_in_words(dataset.target)}."]
    terminal.print_notes([*said, _intention(plan)])
    name = f"{plan.config.record.data_name} fit of {', '.join(dataset.target.columns)}"
    with SweepLog.open(workspace, plan.key, name) if workspace else nullcontext() as sweep:
        searched, runner = _search(plan, options, sweep)
        final, board, run, test_note = searched.final, searched.board, None, ""
        result, chosen = final.outcome, board.pick.result
        assert isinstance(result, Result)
        assert result.search
        assert final.predictor
        if sweep:
            uses = count_test_uses(sweep.workspace, chosen, dataset)
            notes, test_note = [*notes, *uses.warnings], uses.note
            run_ids = sweep.run_ids()  # Later, this would wait until the store has taken the model.
            run = publish_final(
                sweep.workspace, final, dataset, board.pick.diagnosis, sweep.child(chosen).key
            )
            # The final model stands for the chosen trial, so that every id that is shown for it loads it.
            final_id = {chosen.config.identity: run.run_id} if run.run_id else {}
            board = board.with_run_ids(run_ids | final_id)
        failures = [(run_name(each, plan.composer), each.message) for each in runner.failures]
        keywords = {name: getattr(options, name) for name in SEARCH_OPTIONS}
        has_flags = options.flags and not options.estimators  # No command can give an estimator itself.
        typed = fit_command(options.flags, keywords) if has_flags else None
        report = final_report(plan.composer, final, board.pick.diagnosis, dataset, notes, test_note, typed)
        assert report.model
        wider = {"models": (), "out": options.out and f"{options.out}-blend"}
        wider_fit = fit_command(options.flags, keywords | wider) if has_flags else None
        defence = choice_notes(board, plan.config.record, workspace, wider_fit)
        report = replace(report, model=replace(report.model, notes=[*defence, *report.model.notes]))
        report = with_leaderboard(report, board, failures)
        model_path = str(options.out / MODEL_FILE) if options.out else None
        report = with_next_steps(report, result, board.pick.run_id, model_path)
        found = SearchReport(
            result, final.predictor, board, report, failures, said, test_note, run.path if run else None
        )
        if sweep and run:
            cache = sweep.workspace.cache
            if plan.config.record.in_memory:  # `promote` needs the rows, which no file holds.
                save_record(cache.folder(run.key) / TABLE_FILE, dataset)
            seal_final(sweep.workspace, run, found.page)
            write_text(sweep.folder / REPORT_FILE, found.page)
            sweep.revise_verdicts(board)
            sweep.finish(board, report, [sweep.folder / REPORT_FILE], run.key)
            for identity in [] if result.search.config.get("model.skip") else runner.outcomes:
                cache.forget_cross_fit(identity)
    return found


def search_without_report(plan: Plan, options: FitOptions) -> tuple[Predictor, Predictions, list[str]]:
    """The final model, its out-of-fold predictions, and what to beware of. Nothing is logged or cached."""
    _require_searchable(plan)
    searched, runner = _search(plan, options, None)
    result, predictor = searched.final.outcome, searched.final.predictor
    assert isinstance(result, Result)
    assert result.search
    assert predictor
    failed = (_left_out(run_name(each, plan.composer), each.message) for each in runner.failures)
    cautions = [*failed, *result.leaks, result.search.problem]
    return predictor, result.search.out_of_fold, list(filter(None, cautions))


def _require_searchable(plan: Plan) -> None:
    require_test_rows(plan.dataset)
    plan.config.check_target(plan.dataset.target)
    for config in plan.estimators:
        rehearse(config, plan.dataset)


def _left_out(trial: str, why: str) -> str:
    return f"The trial {trial} failed, and is left out. {why}"


def _intention(plan: Plan) -> str:
    shape, models = (
        plan.shape,
        dict.fromkeys(plan.model_of(each).removeprefix(IN_PYTHON) for each in plan.candidates),
    )
    judge = f"{plan.folds}-fold cross-validation" if plan.folds else "the validation rows"
    size = f"{shape.rows:,} rows and {shape.features + shape.text:,} features"
    return f"With {size}: trying {', '.join(models)}, by {judge}."


def _search(plan: Plan, options: FitOptions, sweep: SweepLog | None) -> tuple[Searched, Runner]:
    if sweep:
        candidates = [plan.configure(each.settings).record for each in plan.candidates]
        sweep.describe("The trials of a search.", candidates, plan.dataset)
    budget, usual = Budget.of(plan.spec.budget, options.started), processes_for(plan.dataset)
    # Starting new workers and sending them the table takes about as long again as it took to come this far.
    hurried = budget.trials.moment and 2 * time.time() - options.started > budget.trials.moment
    forks = options.own_process and not plan.estimators
    jobs = options.jobs or (1 if hurried and not (forks and CAN_FORK) else usual)
    jobs = jobs if all(map(runs_in_workers, plan.estimators)) else 1
    load_scipy()
    if plan.dataset.target.task != "regression":  # Or each worker would import it, to calibrate.
        import_module("scipy.optimize")
    # Sums round by how threads share them, so a lone process keeps to the one thread that a worker has.
    threads = threadpool_limits(1) if usual > 1 else nullcontext()
    try:
        with threads, open_engine(jobs, options.cluster, own_process=forks) as engine:
            runner = Runner(MemoryCache(), engine, for_blend=True)
            if sweep:
                runner = replace(runner, cache=RememberingCache(sweep.workspace.cache), listener=sweep.add)
            return search(plan, runner, budget), runner
    finally:
        clear_workbench()
