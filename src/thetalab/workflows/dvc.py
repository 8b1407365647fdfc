"""Calling DVC."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together
from thetalab.base.project import Project, dvc_root

HANDED = "THETALAB_HANDED_OUTPUTS"
"""The variable that names a folder with ready outputs, in a subfolder for each stage that is to take them."""


def dvc(folder: Path, *arguments: str, quiet: bool = False, handed: str = "") -> bool:
    """Whether it succeeded. What it prints goes to standard error, and if it is `quiet` only its errors."""
    # An interrupted DVC can leave this empty, and then refuses to run.
    if (lock := folder / ".dvc/tmp/rwlock").exists() and not lock.stat().st_size:
        lock.unlink()
    environment = os.environ | {
        # The stages call `python`, which must be this one.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "DVC_NO_ANALYTICS": "1",
        HANDED: handed,
    }
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    # Its own --quiet would hide the errors too.
    progress = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.run(command, cwd=folder, env=environment, stdout=progress).returncode == 0


def record_table(project: Project, table: Path) -> None:
    """Bring up to date the `.dvc` file that stands for a table, or for a folder that it is in.

    DVC does that only for a stage's `deps`, so `dvc push` would otherwise share the table's earlier rows.
    """
    top = dvc_root(project.root) or project.root
    places = (each for each in (table, *table.parents) if each != top and each.is_relative_to(top))
    pointer = next((path for each in places if (path := Path(f"{each}.dvc")).is_file()), None)
    if pointer is None:
        return
    with table.open("rb") as file:
        md5 = hashlib.file_digest(file, "md5").hexdigest()
    # A folder's pointer does not list its files, so the last one that was seen to hold this table is noted.
    note = project.state / "recorded" / md5
    if md5 in pointer.read_text("utf-8") or (note.exists() and note.read_bytes() == pointer.read_bytes()):
        return
    # `dvc commit` would take the whole folder, and drop from it the files that have not been pulled.
    if not dvc(project.root, "add", str(table), quiet=True):
        raise UserError(f"DVC could not record the changes to {table.name}, as it says above.")
    copy_together({note: pointer})
