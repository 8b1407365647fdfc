"""The MODEL argument of the commands that use one: a file, a run id or a registry address."""

import argparse
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import thetalab
from thetalab.base.errors import UserError
from thetalab.base.hashing import digest, file_digest
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.cli.options import add_trust_option
from thetalab.cli.table_options import add_table_options, read_options
from thetalab.workflows.outputs import require_harmless

if TYPE_CHECKING:
    from thetalab.base.workers import Workers
    from thetalab.fitted_model import FittedModel
    from thetalab.workflows.scoring import Scoring


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, a run id, or models:/NAME@ALIAS")
    add_trust_option(parser)


def add_model_and_table(parser: argparse.ArgumentParser, *, table_optional: bool = False) -> None:
    add_model(parser)
    count = "?" if table_optional else None
    parser.add_argument("table", metavar="TABLE", type=Path, nargs=count, help="with the model's columns")
    add_table_options(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--out",
        type=Path,
        metavar="FILE",
        help="CSV, or by its name .csv.gz or .parquet (default: standard output)",
    )
    add("--keep", action="append", default=[], metavar="COL", help="copy this column; repeats")


def workers_for(args: argparse.Namespace, model: "FittedModel") -> "Workers":
    from thetalab.base.workers import Workers
    from thetalab.predictor.trust import archives_in

    return Workers(args.jobs, may_fork=not archives_in(model.predictor.members))


@contextmanager
def scoring(args: argparse.Namespace, model: "FittedModel") -> Iterator["Scoring"]:
    """A command that is told to stop takes its unfinished output with it."""
    from thetalab.workflows.scoring import Scoring

    check_output(args.out, args, model)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield Scoring(
            model.predictor, args.table, read_options(args), args.keep, args.out, workers_for(args, model)
        )
    except KeyboardInterrupt:
        log.error(
            "Interrupted. %s", f"{args.out} is as it was." if args.out else "The output is not complete."
        )
        sys.exit(128 + signal.SIGINT)


def open_model(address: str, *, finished: bool = False, trust: bool = False) -> "FittedModel":
    """With `finished`, a trial that its sweep did not pick is given its explanation and its ranges now."""
    if Path(address).exists() or not re.fullmatch(r"models:/.*|[0-9a-f]{6,32}", address):
        return thetalab.load(address, trust=trust)
    from thetalab.tracking.workspace import open_workspace

    with open_workspace(reading=True) as workspace:
        from thetalab.fitted_model import FittedModel
        from thetalab.predictor.trust import open_estimators
        from thetalab.tracking.runs.history import fetch_outcome, fetch_predictor, trial_run
        from thetalab.training import Result

        predictor = fetch_predictor(workspace, address)
        open_estimators(predictor.members, trust, address)
        if finished and predictor.profile and not predictor.explanation:
            from thetalab.workflows.report import finish_stored

            try:
                result = fetch_outcome(workspace, trial_run(workspace, address))
                assert isinstance(result, Result)
                predictor, _ = finish_stored(workspace, result, predictor)
            except UserError as error:
                log.warning("This trial's importance and ranges cannot be worked out. %s", error)
        return FittedModel(predictor)


def check_output(out: Path | None, args: argparse.Namespace, model: "FittedModel") -> None:
    """Refuse an output that would replace this command's inputs, or the table that the model learned from."""
    if out is None:
        return
    require_harmless(out, Project.find(), [args.table, args.model])
    if out.is_file() and digest("file", [file_digest(out)]) == model.predictor.summary.get("data_hash"):
        raise UserError(f"Writing {out} would overwrite the model's training table. Give -o another place.")
