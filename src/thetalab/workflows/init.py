"""A new project: the stock files, the user's table, and git and DVC around them."""

import shutil
import subprocess
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.project import Project, template_folder
from thetalab.config.commands import overrides_of
from thetalab.config.composition import Composer
from thetalab.config.overrides import Overrides, write_params
from thetalab.trial.steps import ingest, scale
from thetalab.workflows.dvc import dvc

_COPIED = ("conf", "pipelines", "dvc.yaml", "params.yaml")
_APPENDED = (".dvcignore", ".gitattributes", ".gitignore")


def create_project(folder: Path, overrides: Overrides) -> list[str]:
    """Returns notes on how the table was read. Every check comes before the first write."""
    if not shutil.which("git"):
        raise UserError("A project needs git, which is not installed.")
    composer = Composer(Project(template_folder(), home=Path.cwd()))
    copies = {folder / name: template_folder() / name for name in _COPIED}
    table, place = None, {}
    if "data.path" in overrides:
        source = Path(overrides["data.path"]).resolve()
        overrides = overrides | {"data.path": str(source)}
        # A table that is in the folder already stays where it is.
        table = source if source.is_relative_to(folder) else folder / "data" / source.name
        copies |= {table: source} if table != source else {}
        place = {"data.path": table.relative_to(folder).as_posix()}
    if taken := [path.relative_to(folder).as_posix() for path in copies if path.exists()]:
        raise UserError(
            f"{folder} already has {', '.join(taken)}. Nothing was written; choose another folder."
        )
    config = composer.compose(overrides)
    dataset = ingest(config, composer.project)
    notes = [*dataset.notes, *scale(config, dataset).notes]

    for target, source in copies.items():
        _copy(source, target)
    write_params(folder / "params.yaml", overrides_of(config, composer) | place)
    _put_under_version_control(folder, table)
    return notes


def _copy(source: Path, target: Path) -> None:
    """Contents only: an installed package's files may be read-only."""
    files = [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
    for path in (path for path in files if "__pycache__" not in path.parts):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _put_under_version_control(folder: Path, table: Path | None) -> None:
    for name in _APPENDED:
        with (folder / name).open("ab") as file:
            file.write(b"\n" * bool(file.tell()) + (template_folder() / name).read_bytes())
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    if not (folder / ".dvc").exists():
        for name in (".dvc/config", ".dvc/.gitignore"):
            _copy(template_folder() / name, folder / name)
    if table and not dvc(folder, "add", "--quiet", str(table)):
        raise UserError(f"The project is made, but DVC could not take {table.name}, as it says above.")
