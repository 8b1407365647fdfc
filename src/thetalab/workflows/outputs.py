"""No output of any command may replace an input, a model, the store or a project's own files."""

import zipfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.project import Project

_OF_THE_STORE = ("mlartifacts", "mlflow.db", "mlflow.db-journal", "mlflow.db-wal", ".thetalab")
_OF_THE_PROJECT = ("params.yaml", "dvc.yaml", "dvc.lock", "conf", "pipelines", ".dvc", ".git")
_DATABASE, _PAGE = b"SQLite format 3", b"<!doctype html"


def require_harmless(
    out: Path,
    project: Project,
    inputs: Iterable[str | PathLike[str] | None],
    *,
    replaces_models: bool = False,
) -> None:
    """Raise if writing this file would destroy something of the user's."""
    if found := _what_is_there(
        out, project, [Path(each).expanduser() for each in inputs if each], replaces_models
    ):
        raise UserError(f"Writing {out} would overwrite {found}. Give -o another place.")


def require_page_or_nothing(out: Path) -> None:
    """A page replaces only a page, since any other file of that name may be a table."""
    if out.is_file() and out.stat().st_size and not _start(out).lower().startswith(_PAGE):
        raise UserError(f"Writing {out} would overwrite a file that is no web page. Give -o another place.")


def _what_is_there(out: Path, project: Project, inputs: list[Path], replaces_models: bool) -> str | None:
    place = out.resolve()
    if any(place.is_relative_to((project.home / name).resolve()) for name in _OF_THE_STORE):
        return "part of the MLflow store"
    if project.has_pipeline and any(
        place.is_relative_to((project.root / name).resolve()) for name in _OF_THE_PROJECT
    ):
        return "one of the project's own files"
    if not out.is_file():
        return None
    if source := next((each for each in inputs if each.exists() and out.samefile(each)), None):
        return f"{source}, which this command reads"
    if Path(f"{out}.dvc").exists():
        return "a table that DVC keeps"
    if _start(out).startswith(_DATABASE):
        return "a database"
    if not replaces_models and zipfile.is_zipfile(out):
        return "a model or a workbook"
    return None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64).lstrip()
