"""Finished trials by identity, so that none is trained twice."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from thetalab.base.archive import load_record, save_record
from thetalab.base.project import Project
from thetalab.predictor.model_file import MODEL_FILE, load_predictor, save_predictor
from thetalab.training.result import Failure, Trial
from thetalab.training.result_file import RESULT_FILE, load_outcome, save_outcome

MOST_BYTES = 200_000_000

_TRAINING_FILE = "training.npz"
_IN_STORE = ".in-store"


class Cache(Protocol):
    def put(self, trial: Trial) -> None: ...

    def get(self, identity: str) -> Trial | None:
        """None if it has yet to run, or failed for a reason that may have passed, such as memory."""


class MemoryCache(dict[str, Trial]):
    def put(self, trial: Trial) -> None:
        self[trial.outcome.config.identity] = trial


class DiskCache:
    def __init__(self, project: Project, restore: Callable[[str, Path], None] | None = None) -> None:
        """`restore(identity, file)` fetches a trial's file from the store."""
        self._restore = restore
        self._results = project.state / "results"

    def folder(self, key: str) -> Path:
        return self._results / key

    def has(self, identity: str) -> bool:
        return any((self.folder(identity) / name).exists() for name in (RESULT_FILE, RESULT_FILE + _IN_STORE))

    def put(self, trial: Trial) -> None:
        folder = self.folder(trial.outcome.config.identity)
        if trial.training:
            save_record(folder / _TRAINING_FILE, replace(trial.training, members=()))
        save_trial(trial, folder)

    def get(self, identity: str) -> Trial | None:
        folder = self.folder(identity)
        # A damaged file can raise almost anything, and is only a trial to train again.
        with suppress(Exception):
            for mark in folder.glob(f"*{_IN_STORE}"):
                if self._restore and not mark.with_suffix("").exists():
                    self._restore(identity, mark.with_suffix(""))
            trial = load_trial(folder)
            folder.touch()
            if isinstance(trial.outcome, Failure):
                return trial if trial.outcome.evidence else None
            if trial.predictor and (folder / _TRAINING_FILE).exists():
                training = load_record(folder / _TRAINING_FILE)
                training = replace(training, seconds=trial.outcome.seconds, shared=trial.outcome.shared)
                return replace(trial, training=replace(training, members=trial.predictor.members))
            return trial
        return None

    def forget_training(self, identity: str) -> None:
        """Drop the largest file of a trial that no blend is waiting for."""
        (self.folder(identity) / _TRAINING_FILE).unlink(missing_ok=True)

    def trim(self) -> None:
        """Once all is logged, leave large files to the store, and delete old entries that do not fit."""
        # Another command may be trimming too.
        with suppress(OSError):
            total = 0
            for folder in sorted(self._results.iterdir(), key=lambda each: -each.stat().st_mtime):
                if total > MOST_BYTES:
                    shutil.rmtree(folder)
                else:
                    total += _leave_large_files_to_the_store(folder)


def _leave_large_files_to_the_store(folder: Path) -> int:
    """Returns the size of what is left."""
    left, used = 0, folder.stat().st_mtime
    for file in list(folder.iterdir()):
        size = file.stat().st_size
        # The store copies a small file, and takes a large one by a second link.
        if file.name in (MODEL_FILE, RESULT_FILE) and file.stat().st_nlink > 1:
            if (folder / RESULT_FILE).exists() or (folder / (RESULT_FILE + _IN_STORE)).exists():
                file.with_name(file.name + _IN_STORE).touch()
            file.unlink()
            os.utime(folder, (used, used))
        else:
            left += size
    return left


def save_trial(trial: Trial, folder: Path) -> None:
    # The result goes last: where it exists, the trial is whole.
    if trial.predictor:
        save_predictor(trial.predictor, folder / MODEL_FILE)
    save_outcome(trial.outcome, folder)


def load_trial(folder: Path) -> Trial:
    outcome = load_outcome(folder)
    return Trial(outcome, None if isinstance(outcome, Failure) else load_predictor(folder / MODEL_FILE))
