"""`model=search`, with its runs and its report: what `fit`, `run` and the `train` stage all do for it."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from thetalab.base.archive import save_record
from thetalab.base.files import copy_together
from thetalab.base.messages import log
from thetalab.config.composition import Composer
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.split_checks import check_split
from thetalab.predictor.predictor import Predictor
from thetalab.report import terminal
from thetalab.report.content.assembly import final_report, with_leaderboard, with_next_steps
from thetalab.report.content.parts import Report
from thetalab.report.content.words import task_in_words
from thetalab.report.files import REPORT_FILE, page_of, report_path, write_validation_curve
from thetalab.search.engines import Engine, open_engine, processes_for
from thetalab.search.plan import Plan
from thetalab.search.runner import Runner
from thetalab.search.search import Deadlines, Searched, search
from thetalab.selection.leaderboard import Leaderboard
from thetalab.selection.naming import run_name
from thetalab.tracking.runs.final_run import FinalRun
from thetalab.tracking.runs.sweep_log import SweepLog
from thetalab.tracking.runs.test_uses import TestUses, count_test_uses
from thetalab.tracking.workspace import Workspace
from thetalab.training.cache import TABLE_FILE, MemoryCache
from thetalab.training.result import Result
from thetalab.training.scoring import require_test_rows
from thetalab.training.workbench import clear_workbench


@dataclass(frozen=True)
class SearchCall:
    """How a search was asked for. None of it is part of the config."""

    jobs: int | None = None
    cluster: str | None = None
    started: float = field(default_factory=time.time)
    fit_command: str | None = None
    model_path: str | None = None
    """Where the user will find the model's file, if not only in the store."""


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
    test_note: str = ""
    run: FinalRun | None = None
    page: str | None = None

    @property
    def later_notes(self) -> list[str]:
        failed = (f"The trial {name} failed, and is left out. {why}" for name, why in self.failures)
        return [*(note for note in self.report.data_notes if note not in self.said), *failed]

    def print(self, path: Path | None = None) -> None:
        """`path` is that of the user's own copy of the page. Without one, it is put among the reports."""
        if path is None:
            assert self.run
            path = report_path(self.run.workspace.project, self.run.name, self.run.key)
            copy_together({path: self.run.report})
        terminal.print_notes(self.later_notes)
        terminal.print_search(self.board, self.report, path, self.test_note)

    @property
    def cautions(self) -> list[str]:
        """For a caller who prints no report: how the table was read, and what to beware of."""
        assert self.result.search
        found = [*self.said, *self.later_notes, *self.report.warnings, self.result.search.problem]
        return list(dict.fromkeys(filter(None, found)))


def search_config(workspace: Workspace, config: Config, dataset: Dataset, call: SearchCall) -> SearchReport:
    """For a config that names its split itself."""
    notes = check_split(dataset, config.features, config.split).notes if config.split.name == "random" else []
    return run_search(
        Plan(Composer(workspace.project, use_params=False), config, dataset), notes, call, workspace
    )


def run_search(plan: Plan, notes: list[str], call: SearchCall, workspace: Workspace | None) -> SearchReport:
    """`notes` are on the split. Without a workspace, nothing is logged or cached."""
    require_test_rows(plan.dataset)
    plan.config.check_target(plan.dataset.target)
    said = [*plan.dataset.notes, *notes, f"The task is {task_in_words(plan.dataset.target)}."]
    for note in (*said, _intention(plan)):
        log.info(note)
    if workspace is None:
        searched, runner = _search(plan, call, lambda engine: Runner(MemoryCache(), engine, for_blend=True))
        return _reported(plan, call, searched, runner, said, notes, None)
    workspace.composer, dataset = plan.composer, plan.dataset
    name = f"{plan.config.record.data_name} fit of {', '.join(dataset.target.columns)}"
    with SweepLog.open(workspace, plan.key, name) as sweep:
        candidates = [plan.configure(each.settings).record for each in plan.candidates]
        sweep.describe("The trials of a search.", candidates, dataset)
        searched, runner = _search(
            plan, call, lambda engine: Runner(workspace.cache, engine, sweep.add, for_blend=True)
        )
        chosen = searched.board.pick.result
        uses = count_test_uses(workspace, chosen, dataset)
        run = FinalRun.log(
            workspace, searched.final, dataset, searched.board.pick.diagnosis, sweep.child(chosen).key
        )
        if plan.config.record.in_memory:  # `promote` needs the rows, which no file holds.
            save_record(run.folder / TABLE_FILE, dataset)
        # The final model stands for the chosen trial, so that every id that is shown for it loads it.
        run_ids = sweep.run_ids() | ({chosen.config.identity: run.run_id} if run.run_id else {})
        searched = replace(searched, board=searched.board.with_run_ids(run_ids))
        found = _reported(plan, call, searched, runner, said, notes, uses)
        page = page_of(found.report)
        run.add_report(page)
        copy_together({sweep.folder / REPORT_FILE: run.report})
        pictures = write_validation_curve(found.report, sweep.folder)
        sweep.revise_verdicts(found.board)
        sweep.finish(
            found.board, found.report.validation_curves, [sweep.folder / REPORT_FILE, *pictures], run.key
        )
    assert found.result.search
    if not found.result.search.config.get("model.skip"):
        for identity in runner.outcomes:
            workspace.cache.forget_cross_fit(identity)
    return replace(found, run=run, page=page)


def _intention(plan: Plan) -> str:
    shape, models = plan.shape, dict.fromkeys(map(plan.model_of, plan.candidates))
    judge = f"{plan.folds}-fold cross-validation" if plan.folds else "the validation rows"
    size = f"{shape.rows:,} rows and {shape.features + shape.text:,} features"
    return f"With {size}: trying {', '.join(models)}, by {judge}."


def _search(plan: Plan, call: SearchCall, runner_on: Callable[[Engine], Runner]) -> tuple[Searched, Runner]:
    deadlines, usual = Deadlines.of(plan.spec.budget, call.started), processes_for(plan.dataset)
    # Starting workers and sending them the table takes about as long again as it took to come this far.
    hurried = deadlines.trials.moment and 2 * time.time() - call.started > deadlines.trials.moment
    # Sums round by how threads share them, so a lone process keeps to the one thread that a worker has.
    threads = threadpool_limits(1) if usual > 1 else nullcontext()
    try:
        with threads, open_engine(call.jobs or (1 if hurried else usual), call.cluster) as engine:
            runner = runner_on(engine)
            return search(plan, runner, deadlines), runner
    finally:
        clear_workbench()


def _reported(
    plan: Plan,
    call: SearchCall,
    searched: Searched,
    runner: Runner,
    said: list[str],
    notes: list[str],
    uses: TestUses | None,
) -> SearchReport:
    final, board, test_note = searched.final, searched.board, uses.note if uses else ""
    assert isinstance(final.outcome, Result)
    assert final.predictor
    failures = [(run_name(each, plan.composer), each.message) for each in runner.failures]
    notes = [*notes, *(uses.warnings if uses else [])]
    report = final_report(
        plan.composer, final, board.pick.diagnosis, plan.dataset, notes, test_note, call.fit_command
    )
    report = with_leaderboard(report, board, failures)
    report = with_next_steps(report, final.outcome, board.pick.run_id, call.model_path)
    return SearchReport(final.outcome, final.predictor, board, report, failures, said, test_note)
