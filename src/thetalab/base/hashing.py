"""Short hashes of values, files and this package's code."""

import hashlib
import json
from functools import cache
from pathlib import Path

_LENGTH = 16
# These parse, print, draw and log. An edit to them changes no trial's result, so the cache stays valid.
_PRESENTATION = {"cli", "estimators", "report", "template", "tracking", "workflows"}


def digest(*values: object) -> str:
    """Of JSON values. Anything else must be a contiguous buffer, such as an array."""
    text = json.dumps(values, sort_keys=True, default=lambda buffer: hashlib.sha256(buffer).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


@cache
def code_digest() -> str:
    """A hash of the source that can change a trial's result."""
    package = Path(__file__).parents[1]
    sources = (path.relative_to(package) for path in package.rglob("*.py"))
    computing = (path for path in sources if path.parts[0] not in _PRESENTATION)
    return digest({path.as_posix(): (package / path).read_bytes() for path in computing})
