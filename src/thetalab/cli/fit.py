"""Search for the best model of a table. Writes model.npz, report.html and summary.json."""

import argparse
import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.files import require_writable
from thetalab.base.project import Project
from thetalab.cli.shared import (
    add_engine_options,
    add_metric_option,
    add_problem_options,
    open_workspace,
    problem_overrides,
)

if TYPE_CHECKING:
    from thetalab.workflows.fit import Fitted
    from thetalab.workflows.workspace import Workspace

_STANDINGS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="TABLE")
    parser.add_argument("-o", "--out", type=Path, default="result", metavar="DIR", help="(default: result)")
    add_problem_options(parser, target_required=True)
    split = parser.add_argument_group("how rows are held out").add_mutually_exclusive_group().add_argument
    split("--group", metavar="COL", help="keep rows that share this column's value in one part")
    split("--time-column", metavar="COL", help="train on the past, and score on the future")
    add = parser.add_argument_group("the search").add_argument
    add("--models", action="extend", type=_names, default=[], metavar="A,B", help="only these models")
    add("--budget", type=_seconds, metavar="SECONDS", help="stop searching after this long")
    add("--seed", type=int, default=0, metavar="N", help="of the split and the models (default: 0)")
    add_metric_option(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> None:
    require_writable(args.out)
    with open_workspace() as workspace:
        from thetalab.search.engines import open_engine
        from thetalab.search.plan import Plan, with_seed
        from thetalab.trial.steps import ingest
        from thetalab.workflows.fit import fit_table

        problem = with_seed(workspace.composer, _problem(args, workspace.project), "split", args.seed)
        dataset = ingest(workspace.composer.compose(problem), workspace.project)
        plan = Plan(workspace.composer, problem, dataset, args.models, args.seed)
        with open_engine(args.jobs, args.cluster) as engine:
            fitted = fit_table(workspace, plan, engine, args.budget, args.out)
        _print(workspace, fitted, args.out, said=dataset.notes)


def _problem(args: argparse.Namespace, project: Project) -> dict[str, Any]:
    problem = problem_overrides(args, project) | {"evaluation.metric": args.metric}
    if column := args.group or args.time_column:
        problem |= {"split": "group" if args.group else "time", "split.column": column}
    return problem


def _print(workspace: "Workspace", fitted: "Fitted", out: Path, said: tuple[str, ...]) -> None:
    from thetalab.cli import printing
    from thetalab.config.commands import run_command
    from thetalab.workflows.leaderboard import SHORT_ID

    report, board = fitted.report, fitted.board
    printing.print_notes(note for note in report.data_notes if note not in said)
    printing.print_warnings([*report.warnings, *(f"{name} failed. {why}" for name, why in fitted.failures)])
    printing.print_leaderboard(board, _STANDINGS_SHOWN)
    print(f"\nChosen: {report.subtitle}")
    printing.print_headlines(report)
    print(fitted.opening.note)
    printing.print_verdict(report)
    if (simpler := board.recommended) is not board.best:
        print(f"\nA simpler model ties: number {simpler.rank}, {simpler.result.model_name}. To take it:")
        promote = simpler.run_id and f"thetalab promote {simpler.run_id[:SHORT_ID]}"
        print(f"  {promote or run_command(simpler.result.config, workspace.composer)}")
    model = shlex.quote(str(out / "model.npz"))
    print(f"\nThe choice was refitted on all rows, and is in {model}. The evidence: {out / 'report.html'}")
    print(f"To predict:\n  thetalab predict {model} NEW_ROWS.csv -o predictions.csv")
    print(f"To reproduce its validation run:\n  {report.commands[0]}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return float(text)
