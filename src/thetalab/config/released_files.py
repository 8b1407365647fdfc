"""Telling a project's untouched copy of an earlier release's file from one that the user has edited."""

import hashlib
import json
from pathlib import Path

_HASHES = Path(__file__).with_suffix(".json")
"""For each release, the start of the SHA-256 of every file that its `init` copied."""


def is_released_copy(root: Path, name: str) -> bool:
    # Git on Windows may have rewritten the line ends, which is no edit.
    found = hashlib.sha256((root / name).read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    releases = json.loads(_HASHES.read_bytes()).values()
    return any(name in hashes and found.startswith(hashes[name]) for hashes in releases)


def is_newer_than_a_release(name: str) -> bool:
    """Whether a project may be older than this stock file, and so have one of its own by that name."""
    return any(name not in hashes for hashes in json.loads(_HASHES.read_bytes()).values())
