"""Runs as plain values, on their way into the store and out of it."""

from dataclasses import dataclass, field
from typing import Literal

from thetalab.base.errors import UserError

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]

KEY_TAG = "thetalab.key"
MODEL_TAG = "thetalab.model_uri"


class StoreError(UserError):
    """The tracking store cannot be reached or written just now."""


@dataclass(frozen=True)
class Record:
    """What to log. Logging it twice changes nothing, and a later record with the same key adds to the run."""

    key: str
    name: str
    status: Status = "FINISHED"
    parent: tuple[str, str] | None = None
    """The key and the name of the sweep."""
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    run_tags: dict[str, str] = field(default_factory=dict)
    """Tags whose value is another record's key, which is logged as that run's id."""
    metrics: list[tuple[str, int, float]] = field(default_factory=list)
    """Name, step and value."""
    dataset: dict[str, str] | None = None
    """Its name, digest and source."""
    files: list[str] = field(default_factory=list)
    """Relative to the project's home."""
    model: str | None = None
    """A model file to log as a pyfunc model too."""


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    name: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]
