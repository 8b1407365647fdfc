"""Short hashes of values, files and this package's code."""

import hashlib
import json
from functools import cache
from pathlib import Path

_LENGTH = 16


def digest(*values: object) -> str:
    """Of JSON values. Anything else must be a contiguous buffer, such as an array."""
    text = json.dumps(values, sort_keys=True, default=lambda buffer: hashlib.sha256(buffer).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


@cache
def code_digest() -> str:
    package = Path(__file__).parents[1]
    sources = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    return digest({name: path.read_bytes() for name, path in sources.items() if "template/" not in name})
