"""Search for the best model of a table. Writes model.npz, report.html and summary.json."""

import argparse
from pathlib import Path
from typing import get_args

from thetalab.cli.constraint_options import add_constraint_options
from thetalab.cli.options import add_engine_options, add_metric_option, add_problem_options
from thetalab.tracking.workspace import open_workspace
from thetalab.workflows.fit_options import SEARCH_OPTIONS, EffortName, FitOptions, Preference, SplitName


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="TABLE")
    parser.add_argument("-o", "--out", type=Path, default="result", metavar="DIR", help="(default: result)")
    add_problem_options(parser, target_required=True)
    add_constraint_options(parser)
    split = parser.add_argument_group("how rows are held out").add_argument
    split(
        "--group",
        metavar="COL",
        help="keep rows that share its value in one part; with --time-column, it names the series",
    )
    split("--time-column", metavar="COL", help="train on the past, and score on the future")
    split(
        "--split", choices=get_args(SplitName), default="auto", help="random: even where time orders the rows"
    )
    add = parser.add_argument_group("the search").add_argument
    add(
        "--effort",
        choices=get_args(EffortName),
        default="standard",
        help="how much is searched (default: standard)",
    )
    add("--models", action="extend", type=_names, default=[], metavar="A,B", help="only these models")
    add(
        "--choose",
        choices=get_args(Preference),
        default="best",
        help="the best, often a blend (default); the best single model; or the simplest that ties",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting for every candidate; repeats",
    )
    add("--budget", type=float, metavar="SECONDS", help="for the whole command")
    add("--seed", type=int, default=0, metavar="N", help="of the split and the models (default: 0)")
    add_metric_option(parser)
    add_engine_options(parser, "one per core")


def run(args: argparse.Namespace) -> None:
    search = {name: getattr(args, name) for name in SEARCH_OPTIONS}
    options = FitOptions(flags=vars(args), own_process=True, **search)
    with open_workspace() as workspace:
        from thetalab.report.files import REPORT_FILE
        from thetalab.workflows.fit import fit_table

        fit_table(options, workspace).print(args.out / REPORT_FILE)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
