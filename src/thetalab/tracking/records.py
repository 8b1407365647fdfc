"""Runs and model versions as plain values, on their way into the store and out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NotRequired, TypedDict

from thetalab.base.errors import UserError
from thetalab.tracking.models.model_interface import ModelInterface

Metrics = list[tuple[str, int, float]]
"""The name, step and value of each."""


def run_link(key: str) -> str:
    """For a description: it becomes the address of that run's page, if `run_tags` names the run too."""
    return f"run:{key}"


class StoreError(UserError):
    """The tracking store cannot be reached or written just now."""


class RunStatus(StrEnum):
    SCHEDULED = "SCHEDULED"
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    KILLED = "KILLED"


class DatasetInfo(TypedDict):
    """The table that a run was trained on. MLflow keeps the first one logged for each name and digest."""

    name: str
    digest: str
    source: str
    columns: NotRequired[dict[str, str]]


@dataclass(frozen=True)
class Record:
    """What to log. Logging it twice changes nothing, and a later record with the same key adds to the run."""

    key: str
    name: str
    status: RunStatus = RunStatus.FINISHED
    parent: tuple[str, str] | None = None
    """The key and the name of the sweep."""
    description: str = ""
    """MLflow's UI shows this as Markdown, so users' text belongs in tags instead."""
    params: dict[str, str] = field(default_factory=dict)
    """A param keeps the first value that it was given."""
    tags: dict[str, str] = field(default_factory=dict)
    run_tags: dict[str, str] = field(default_factory=dict)
    """Tags whose value is another record's key, which is logged as that run's id."""
    metrics: Metrics = field(default_factory=list)
    dataset: DatasetInfo | None = None
    files: Sequence[str | Path] = ()
    """Paths that are absolute or relative to the project's home."""
    model: str | Path | None = None
    """A model file to log as a pyfunc model too."""
    model_interface: ModelInterface | None = None
    """`Tracker.log` fills this in."""


@dataclass(frozen=True)
class RunQuery:
    """Which runs to list, newest first."""

    tags: Mapping[str, str | None] = field(default_factory=dict)
    """A run must have each of these. A value is a hash or a plain word, and None stands for any."""
    status: RunStatus | None = None
    id_prefix: str = ""
    everywhere: bool = False
    """Look in every experiment, and at deleted runs too."""
    limit: int | None = None


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    name: str
    status: RunStatus
    tags: dict[str, str]
    metrics: dict[str, float]
    params: dict[str, str] = field(default_factory=dict)
    experiment_id: str = ""


@dataclass(frozen=True)
class RegisteredVersion:
    name: str
    version: str
    run_id: str | None
