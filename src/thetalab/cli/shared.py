"""What several commands have in common: their options, and the opening of a project."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, get_args

from thetalab.base.arrays import Task
from thetalab.base.project import Project
from thetalab.cli.table_options import add_table_options, table_overrides
from thetalab.evaluation.options import Metric

if TYPE_CHECKING:
    from thetalab.config.composition import Composer
    from thetalab.workflows.workspace import Workspace


def add_problem_options(parser: argparse.ArgumentParser, *, target_required: bool = False) -> None:
    add = parser.add_argument_group("what to predict").add_argument
    add("--target", action="append", required=target_required, metavar="COL", help="what to predict; repeats")
    add("--task", choices=get_args(Task), help="(default: inferred from the target)")
    add("--positive", metavar="CLASS", help="the class that F1 is about (default: the rarer one)")
    add("--drop", action="append", metavar="COL", help="a column to leave out; repeats")
    add_table_options(parser)


def problem_overrides(args: argparse.Namespace, project: Project) -> dict[str, Any]:
    """The options above, and the table in `args.data`, as overrides."""
    given = {f"data.{key}": getattr(args, key) for key in ("target", "task", "positive")}
    given["features.drop"] = args.drop
    if args.data:
        given |= {"data": "file", "data.path": project.portable(args.data)}
    for key, value in table_overrides(args).items():
        given[f"data.{key}"] = list(value) if isinstance(value, tuple) else value
    return {key: value for key, value in given.items() if value is not None}


def add_metric_option(parser: argparse.ArgumentParser) -> None:
    names = get_args(Metric)
    parser.add_argument("--metric", choices=names, metavar="NAME", help=f"one of {', '.join(names)}")


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where trials run").add_mutually_exclusive_group().add_argument
    add(
        "--jobs",
        type=_job_count,
        default=1,
        metavar="N",
        help="local processes, -1 for one per core (default: 1)",
    )
    add("--cluster", metavar="tcp://HOST:PORT", help="a Dask scheduler")


def _job_count(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError("give 1 or more, or -1 for one per core")
    return int(text)


@contextmanager
def open_workspace(composer: "Composer | None" = None, *, reading: bool = False) -> Iterator["Workspace"]:
    """The store opens in the background, so do the slow imports inside this block."""
    from thetalab.tracking.tracker import Tracker

    project = Project.find()
    with Tracker(project, reading=reading) as tracker:
        from thetalab.config.composition import Composer
        from thetalab.workflows.workspace import Workspace

        yield Workspace(composer or Composer(project), tracker)
