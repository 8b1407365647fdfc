"""Calling DVC."""

import os
import subprocess
import sys
from pathlib import Path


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
