"""`thetalab fit`: search, score the choice on the test rows, refit it on all rows, and write it out."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.files import copy_together, write_text
from thetalab.base.messages import log, progress
from thetalab.config.commands import overrides_of
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.report.content import Report
from thetalab.search.batches import paths
from thetalab.search.engines import Engine
from thetalab.search.plan import Plan
from thetalab.search.rounds import search
from thetalab.trial.final import refit, require_test_rows
from thetalab.trial.result import MODEL_FILE, Outcome
from thetalab.workflows.leaderboard import Leaderboard, rank
from thetalab.workflows.naming import data_name, describe_task
from thetalab.workflows.recording import run_key
from thetalab.workflows.reporting import REPORT_FILE, with_test
from thetalab.workflows.sweep import Sweep
from thetalab.workflows.test_uses import Opening, open_test_rows
from thetalab.workflows.workspace import Workspace

SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class Fitted:
    board: Leaderboard
    failures: list[tuple[str, str]]
    opening: Opening
    report: Report


def fit_table(workspace: Workspace, plan: Plan, engine: Engine, budget: float | None, out: Path) -> Fitted:
    dataset = plan.dataset
    require_test_rows(dataset)
    _announce(plan)
    config = plan.configure({})
    name = f"{data_name(config)} fit of {', '.join(dataset.target.columns)}"
    with Sweep.open(workspace, engine, plan.key, name, curves=False) as sweep:
        _search(sweep, plan, budget)
        if not sweep.results:
            sweep.fail()
            raise UserError("Every trial failed." + "".join(f"\n- {n}: {why}" for n, why in sweep.failures))
        chosen = rank(sweep.results, {}).best.result
        with progress("Refitting on all rows") as on_step:
            final = refit(chosen.config, dataset, workspace.cache.predictor(chosen.config), on_step)
        sweep.add_model(final)
        sweep.add_curves(chosen, dataset)
        (board,) = sweep.leaderboards()
        report = sweep.report(board, dataset)
        opening = open_test_rows(workspace, chosen, dataset, run_key(chosen.config, sweep.key), "fit")
        report = with_test(report, opening.test, _procedure(dataset, opening))
        fitted = Fitted(board, sweep.failures, opening, report)
        sweep.add_to(chosen, files=[workspace.relative(sweep.finish(board, report))])

        folder = workspace.cache.folder(sweep.key)
        write_text(
            folder / SUMMARY_FILE,
            json.dumps(_summary(workspace, fitted), indent=2, ensure_ascii=False) + "\n",
        )
        copy_together({out / name: folder / name for name in (MODEL_FILE, REPORT_FILE, SUMMARY_FILE)})
    return fitted


def _announce(plan: Plan) -> None:
    shape = plan.shape
    models = dict.fromkeys(candidate.model_for(shape.task) for candidate in plan.candidates)
    judge = f"{plan.folds}-fold cross-validation" if plan.folds else "the validation rows"
    for note in plan.dataset.notes:
        log.info(note)
    log.info(f"The task is {describe_task(plan.dataset.target)}.")
    log.info(
        f"With {shape.rows:,} rows and {shape.features:,} features: trying {', '.join(models)}, by {judge}."
    )


def _search(sweep: Sweep, plan: Plan, budget: float | None) -> None:
    deadline = None if budget is None else time.time() + budget
    asked: set[str] = set()

    def run(configs: Sequence[Config]) -> dict[str, Outcome]:
        asked.update(config.identity for config in configs)
        sweep.run(paths(configs), plan.dataset, deadline)
        # However small the budget, there must be a model to give back.
        spare = (config for config in configs if config.identity not in sweep.outcomes)
        while not sweep.results and (config := next(spare, None)):
            sweep.run([[config]], plan.dataset)
        return sweep.outcomes

    search(plan.candidates, plan.effort.survivors, plan.space.steps, plan.configure, run)
    if len(sweep.outcomes) < len(asked):
        log.info("The budget ran out after %d trials. With a larger one, it goes on.", len(sweep.outcomes))


def _procedure(dataset: Dataset, opening: Opening) -> list[str]:
    return [
        f"The model was chosen on validation rows alone, and then scored on the test rows. {opening.note}",
        f"{MODEL_FILE} holds the same config, refitted on all {len(dataset.Y):,} rows. The scores here are "
        "those of the model before that refit, since no unseen rows are left to score it on.",
    ]


def _summary(workspace: Workspace, fitted: Fitted) -> State:
    best, report = fitted.board.best, fitted.report
    result = best.result
    return {
        "task": result.target.task,
        "target": result.target.columns,
        "classes": result.target.classes,
        "metric": result.metric,
        "model": result.model_name,
        "run_id": best.run_id,
        "config": overrides_of(result.config, workspace.composer),
        "command": report.commands[0],
        "validation": result.val.summary(result.metric),
        "test": fitted.opening.test.summary(result.metric),
        "thresholds": result.thresholds,
        "verdict": report.verdict.verdict,
        "warnings": report.warnings,
        "notes": [*report.data_notes, *report.procedure],
        "leaderboard": fitted.board.to_json(),
        "failures": dict(fitted.failures),
    }
