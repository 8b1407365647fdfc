"""The MODEL argument of the commands that use one: a file, a run id or a registry address."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

import thetalab
from thetalab.base.errors import UserError
from thetalab.base.hashing import digest, file_digest
from thetalab.base.project import Project
from thetalab.cli.table_options import add_table_options
from thetalab.workflows.outputs import require_harmless

if TYPE_CHECKING:
    from thetalab.model import Model


def add_model_and_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, a run id, or models:/NAME@ALIAS")
    parser.add_argument("table", metavar="TABLE", type=Path, help="with the columns that the model uses")
    add_table_options(parser)


def is_in_store(address: str) -> bool:
    return not Path(address).exists() and bool(re.fullmatch(r"models:/.*|[0-9a-f]{6,32}", address))


def open_model(address: str) -> "Model":
    if not is_in_store(address):
        path = Path(address)
        return thetalab.load(path / "model.npz" if path.is_dir() else path)
    from thetalab.tracking.workspace import open_workspace

    with open_workspace(reading=True) as workspace:
        from thetalab.model import Model
        from thetalab.tracking.history import fetch_predictor

        return Model(fetch_predictor(workspace, address))


def check_output(out: Path | None, args: argparse.Namespace, model: "Model") -> None:
    """Refuse an output that would replace this command's inputs, or the table that the model learned from."""
    if out is None:
        return
    require_harmless(out, Project.find(), [args.table, args.model])
    if out.is_file() and digest("file", [file_digest(out)]) == model.predictor.summary.get("data_hash"):
        raise UserError(f"Writing {out} would overwrite the model's training table. Give -o another place.")
