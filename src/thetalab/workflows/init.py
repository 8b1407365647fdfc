"""A new project: the stock files, the user's table, and git and DVC around them."""

import shutil
import subprocess
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together
from thetalab.base.project import Project, template_folder
from thetalab.config.commands import overrides_of
from thetalab.config.composition import Composer
from thetalab.config.overrides import write_params
from thetalab.config.record import Overrides
from thetalab.training import ingest, scale
from thetalab.workflows.dvc import dvc

_COPIED = ("conf", "pipelines", "dvc.yaml", "params.yaml")
_APPENDED = (".dvcignore", ".gitattributes", ".gitignore")


def create_project(folder: Path, overrides: Overrides) -> list[str]:
    """Returns notes on how the table was read. Every check comes before the first write."""
    if not shutil.which("git"):
        raise UserError("A project needs git, which is not installed.")
    composer = Composer(Project(template_folder(), home=Path.cwd()))
    copies = {folder / name: template_folder() / name for name in stock_files()}
    table, place = None, {}
    if "data.path" in overrides:
        source = Path(overrides["data.path"]).resolve()
        overrides = overrides | {"data.path": str(source)}
        # A table that is in the folder already stays where it is.
        table = source if source.is_relative_to(folder) else folder / "data" / source.name
        copies |= {table: source} if table != source else {}
        place = {"data.path": table.relative_to(folder).as_posix()}
    wanted = [*(folder / name for name in _COPIED), *(path for path in copies if path == table)]
    if taken := [path.relative_to(folder).as_posix() for path in wanted if path.exists()]:
        raise UserError(
            f"{folder} already has {', '.join(taken)}. Nothing was written; choose another folder."
        )
    config = composer.compose(overrides)
    dataset = ingest(config, composer.project)
    notes = [*dataset.notes, *scale(config, dataset).notes]

    copy_together(copies)
    write_params(folder / "params.yaml", overrides_of(config.record, composer) | place)
    return [*notes, *_put_under_version_control(folder, table)]


def stock_files() -> list[str]:
    """The files that a project gets a copy of, relative to its root."""
    root = template_folder()
    paths = (path for name in _COPIED for path in (root / name, *sorted((root / name).rglob("*"))))
    return [
        path.relative_to(root).as_posix()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    ]


def _put_under_version_control(folder: Path, table: Path | None) -> list[str]:
    for name in _APPENDED:
        with (folder / name).open("ab") as file:
            file.write(b"\n" * bool(file.tell()) + (template_folder() / name).read_bytes())
    # DVC refuses a folder that the repository around it ignores, so such a folder gets one of its own.
    inside = _git(folder, "rev-parse", "--is-inside-work-tree") and not _git(
        folder, "check-ignore", "dvc.yaml"
    )
    if not inside and not _git(folder, "init"):
        raise UserError(f"The project is made, but `git init` failed in {folder}.")
    if not (folder / ".dvc").exists():
        copy_together(
            {folder / name: template_folder() / name for name in (".dvc/config", ".dvc/.gitignore")}
        )
    if table and not dvc(folder, "add", str(table), quiet=True):
        raise UserError(f"The project is made, but DVC could not take {table.name}, as it says above.")
    if inside:
        return [
            "The project is in your git repository. Commit it there before `dvc exp run`, which needs that."
        ]
    # `dvc exp run` needs a commit to start from. It is empty, so that the first real one is the user's.
    author = (
        []
        if _git(folder, "var", "GIT_COMMITTER_IDENT")
        else ["-c", "user.name=thetalab", "-c", "user.email="]
    )
    _git(folder, *author, "commit", "--allow-empty", "--no-gpg-sign", "--no-verify", "--message", "Start")
    beside_table = [f"{table}.dvc", str(table.with_name(".gitignore"))] if table else []
    _git(folder, "add", "--", *_COPIED, *_APPENDED, ".dvc", *beside_table)
    return []


def _git(folder: Path, *arguments: str) -> bool:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode == 0
