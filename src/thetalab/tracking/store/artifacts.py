"""Moving files into and out of an artifact folder on this machine, without storing a large one twice."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together, replacing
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
        # Links cannot cross file systems, and some have none.
        with suppress(UserError), replacing(target) as scratch:
            scratch.hardlink_to(source)
            return
    copy_together({target: source})
