"""This package's source as a logged model carries it, so that the model loads where thetalab is missing.

The copy is a package of another name. It therefore shadows no installed thetalab, and the models of several
releases load side by side.
"""

import re
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from thetalab.base.hashing import digest

_PACKAGE = Path(__file__).parents[2]
_NEVER_PREDICT = {"cli", "config", "report", "search", "selection", "template", "training", "workflows"}


@cache
def _sources() -> dict[str, bytes]:
    paths = (path.relative_to(_PACKAGE) for path in sorted(_PACKAGE.rglob("*.py")))
    return {
        path.as_posix(): (_PACKAGE / path).read_bytes()
        for path in paths
        if path.parts[0] not in _NEVER_PREDICT
    }


def bundled_name() -> str:
    """The name of the copy, which differs whenever the source does."""
    return f"thetalab_{digest(_sources())}"


def write_bundle(path: Path) -> None:
    """Write the copy as a zip file that Python can import from."""
    name = bundled_name()
    members = "|".join({file.partition("/")[0].removesuffix(".py") for file in _sources()})
    # The package is named in `from thetalab import load` and in paths such as `thetalab.data.names`.
    reference = re.compile(rf"\bthetalab(?= import |\.(?:{members})\b)".encode())
    with ZipFile(path, "w") as archive:
        for file, source in _sources().items():
            archive.writestr(ZipInfo(f"{name}/{file}"), reference.sub(name.encode(), source), ZIP_DEFLATED)
