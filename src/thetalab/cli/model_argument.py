"""The MODEL argument of the commands that use one: a file, a run id or a registry address."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import thetalab
from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.hashing import digest, file_digest
from thetalab.base.messages import log, printable
from thetalab.base.project import Project
from thetalab.cli.options import add_trust_option
from thetalab.cli.table_options import add_table_options
from thetalab.workflows.outputs import require_harmless

if TYPE_CHECKING:
    import pandas as pd

    from thetalab.fitted_model import FittedModel


def add_model_and_table(parser: argparse.ArgumentParser, *, table_optional: bool = False) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, a run id, or models:/NAME@ALIAS")
    count = "?" if table_optional else None
    parser.add_argument("table", metavar="TABLE", type=Path, nargs=count, help="with the model's columns")
    add_trust_option(parser)
    add_table_options(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", type=Path, metavar="FILE", help="a CSV file (default: standard output)")
    add("--keep", action="append", default=[], metavar="COL", help="copy this column; repeats")


def write_csv(frame: "pd.DataFrame", out: Path | None) -> None:
    from thetalab.data.files.writing import csv_text

    text = csv_text(frame)
    if out:
        write_text(out, text)
    else:
        # A pipe may end in a terminal too, so it gets no escape code either.
        shown = printable(text) if sys.stdout.isatty() else text.replace("\x1b", printable("\x1b"))
        sys.stdout.buffer.write(shown.encode())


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
