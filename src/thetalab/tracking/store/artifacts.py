"""Moving files into and out of an artifact folder on this machine, without storing a large one twice."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from thetalab.base.files import replacing
from thetalab.base.project import Project

MODEL_FILE = "data/model.npz"
"""Where a logged model keeps thetalab's model file."""

LARGEST_COPY = 256 * 1024


def local_folder(uri: str | None) -> Path | None:
    """The folder that an artifact URI names, or None if it is on a server."""
    if uri and uri.startswith("file:///"):
        return Path(url2pathname(urlsplit(uri).path))
    return Path(uri) if uri and Path(uri).is_absolute() else None


def transfer(source: Path, target: Path, project: Project) -> None:
    """Hard-link a large file into or out of the cache, and copy any other.

    The cache's files are only ever replaced, whereas a user may rewrite a file of their own in place. A small
    file is cheap to copy, and the copy survives damage to the cache.
    """
    cached = source.is_relative_to(project.state) or target.is_relative_to(project.state)
    if cached and source.stat().st_size > LARGEST_COPY:
        with suppress(OSError):  # Links cannot cross file systems, and some have none.
            _link(source, target)
            return
    copy(source, target)


def copy(source: Path, target: Path) -> None:
    """With `target` the same as `source`, this parts the file from its hard links."""
    with replacing(target) as scratch, source.open("rb") as read, scratch.open("wb") as written:
        shutil.copyfileobj(read, written)


def _link(source: Path, target: Path) -> None:
    if target.exists() and target.samefile(source):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.getpid()}.partial")
    scratch.hardlink_to(source)
    scratch.replace(target)
