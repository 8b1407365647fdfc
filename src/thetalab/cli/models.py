"""The MODEL argument of `predict` and `evaluate`: a file, a run id or a registry address."""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import thetalab
from thetalab.cli.table_options import add_table_options

if TYPE_CHECKING:
    from thetalab.predictor.predictor import Predictor


def add_model_and_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, a run id, or models:/NAME@ALIAS")
    parser.add_argument("table", metavar="TABLE", type=Path, help="with the columns that the model uses")
    add_table_options(parser)


def open_model(address: str) -> "Predictor":
    path = Path(address)
    if path.exists() or not re.fullmatch(r"models:/.*|[0-9a-f]{6,32}", address):
        return thetalab.load(path / "model.npz" if path.is_dir() else path)
    from thetalab.cli.shared import open_workspace

    with open_workspace(reading=True) as workspace, TemporaryDirectory() as folder:
        from thetalab.workflows.history import download_model

        download_model(workspace, address, Path(folder, "model.npz"))
        return thetalab.load(Path(folder, "model.npz"))
