"""Calling DVC."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.project import dvc_root


def dvc(folder: Path, *arguments: str) -> bool:
    """Whether it succeeded. What it prints goes to standard error."""
    # An interrupted DVC can leave this empty, and then refuses to run.
    if (lock := folder / ".dvc/tmp/rwlock").exists() and not lock.stat().st_size:
        lock.unlink()
    environment = os.environ | {
        # The stages call `python`, which must be this one.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "DVC_NO_ANALYTICS": "1",
    }
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, stdout=sys.stderr).returncode == 0


def record_table(root: Path, table: Path) -> None:
    """Bring up to date the `.dvc` file that stands for a table, or for a folder that it is in.

    DVC does that only for a stage's `deps`, so `dvc push` would otherwise share the table's earlier rows.
    """
    places = (
        each
        for each in (table, *table.parents)
        if each != root and each.is_relative_to(dvc_root(root) or root)
    )
    pointer = next((path for each in places if (path := Path(f"{each}.dvc")).is_file()), None)
    if pointer is None:
        return
    with table.open("rb") as file:
        is_recorded = hashlib.file_digest(file, "md5").hexdigest() in pointer.read_text(encoding="utf-8")
    if not is_recorded and not dvc(root, "commit", "--force", "--quiet", str(pointer)):
        raise UserError(f"DVC could not record the changes to {table.name}, as it says above.")
