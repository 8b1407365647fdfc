"""The options that several commands share."""

import argparse
from typing import get_args

from thetalab.base.arrays import Task
from thetalab.cli.table_options import add_table_options
from thetalab.evaluation.options import Metric


def add_problem_options(parser: argparse.ArgumentParser, *, target_required: bool = False) -> None:
    add = parser.add_argument_group("what to predict").add_argument
    add("--target", action="append", required=target_required, metavar="COL", help="what to predict; repeats")
    add("--task", choices=get_args(Task), help="(default: inferred from the target)")
    add("--positive", metavar="CLASS", help="the class that F1 is about (default: 1, true, yes or the rarer)")
    add("--drop", action="append", metavar="COL", help="a column to leave out; repeats")
    add("--weight", metavar="COL", help="a column that says how much each row counts")
    add("--exposure", metavar="COL", help="the target is a total over this column, such as years insured")
    add = parser.add_argument_group(
        "when to say yes (default: at the threshold with the best F1)"
    ).add_argument
    add("--cost-fp", type=float, metavar="X", help="what a false alarm costs; takes the cheapest threshold")
    add("--cost-fn", type=float, metavar="Y", help="what a miss costs")
    add("--threshold", type=_threshold, metavar="P", help="from this probability on")
    add("--min-precision", type=float, metavar="P", help="the best F1 with at least this precision")
    add("--min-recall", type=float, metavar="R", help="the best F1 with at least this recall")
    add_by_option(parser)
    add_table_options(parser)


def add_by_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", action="append", metavar="COL", help="score each of its groups; repeats")


def add_metric_option(parser: argparse.ArgumentParser) -> None:
    names = get_args(Metric)
    parser.add_argument("--metric", choices=names, metavar="NAME", help=f"one of {', '.join(names)}")


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    about = "open a model that holds a user's own estimator, which runs its code"
    parser.add_argument("--trust", action="store_true", help=about)


def add_engine_options(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("where trials run").add_mutually_exclusive_group().add_argument
    add(
        "--jobs",
        type=_job_count,
        metavar="N",
        help=f"local processes, -1 for one per core (default: {default})",
    )
    add("--cluster", metavar="tcp://HOST:PORT", help="a Dask scheduler")


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    about = "processes that work on a long table (default: -1, one per core)"
    parser.add_argument("--jobs", type=_job_count, default=-1, metavar="N", help=about)


def _job_count(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError("give 1 or more, or -1 for one per core")
    return int(text)


def _threshold(text: str) -> float | str:
    try:
        return text if text == "f1" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give a probability from 0 to 1, or f1") from None
