"""Finished trials by identity, so that none is trained twice."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from thetalab.base.archive import load_record, save_record
from thetalab.base.errors import UserError
from thetalab.base.hashing import file_digest
from thetalab.base.project import Project
from thetalab.data.dataset import Dataset
from thetalab.predictor import MODEL_FILE, load_predictor, save_predictor
from thetalab.predictor.trust import Ledger
from thetalab.training.result import Failure, Trial
from thetalab.training.result_file import RESULT_FILE, load_outcome, save_outcome

MOST_BYTES = 200_000_000
TABLE_FILE = "table.npz"

_CROSS_FIT_FILE = "cross_fit.npz"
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
        self._restore, self._ledger = restore, Ledger(project)
        self._results = project.state / "results"

    def folder(self, key: str) -> Path:
        return self._results / key

    def has(self, identity: str) -> bool:
        return any((self.folder(identity) / name).exists() for name in (RESULT_FILE, RESULT_FILE + _IN_STORE))

    def put(self, trial: Trial) -> None:
        folder = self.folder(trial.outcome.config.identity)
        self._ledger.add(trial.members)
        if trial.cross_fit:
            save_record(folder / _CROSS_FIT_FILE, replace(trial.cross_fit, members=()))
        save_trial(trial, folder)

    def put_final(self, final: Trial) -> str:
        """Keep a search's final model under the hash of its file, and return that."""
        self._ledger.add(final.members)
        self._results.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._results) as draft:
            save_trial(final, Path(draft))
            key = file_digest(Path(draft, MODEL_FILE))
            self.folder(key).mkdir(exist_ok=True)
            for name in (MODEL_FILE, RESULT_FILE):
                Path(draft, name).replace(self.folder(key) / name)
        return key

    def table_of(self, key: str) -> Dataset:
        """That of a final model whose table was given in Python."""
        try:
            dataset: Dataset = load_record(self.folder(key) / TABLE_FILE)
        except Exception:
            raise UserError(
                "That run's table was given in Python, and this folder has no copy of it. Fit it here."
            ) from None
        return dataset

    def get(self, identity: str) -> Trial | None:
        folder = self.folder(identity)
        # A damaged file can raise almost anything, and is only a trial to train again.
        with suppress(Exception):
            for mark in folder.glob(f"*{_IN_STORE}"):
                if self._restore and not mark.with_suffix("").exists():
                    self._restore(identity, mark.with_suffix(""))
            trial = load_trial(folder)
            if not self._ledger.vouch_for(trial.members):  # Its estimator is not known to be one fitted here.
                return None
            folder.touch()
            if isinstance(trial.outcome, Failure):
                return trial if trial.outcome.evidence else None
            if trial.predictor and (folder / _CROSS_FIT_FILE).exists():
                fit = load_record(folder / _CROSS_FIT_FILE)
                fit = replace(fit, seconds=trial.outcome.seconds, shared=trial.outcome.shared)
                return replace(trial, cross_fit=replace(fit, members=trial.predictor.members))
            return trial
        return None

    def forget_cross_fit(self, identity: str) -> None:
        """Drop the largest file of a trial that no blend is waiting for."""
        (self.folder(identity) / _CROSS_FIT_FILE).unlink(missing_ok=True)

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


class RememberingCache:
    """The disk's, for a search. It asks for its few trials again and again, so they stay in memory too."""

    def __init__(self, disk: DiskCache) -> None:
        self._disk = disk
        self._known: dict[str, Trial] = {}

    def put(self, trial: Trial) -> None:
        identity = trial.outcome.config.identity
        before = self._known.get(identity)
        if before and before.predictor is trial.predictor and before.cross_fit is trial.cross_fit:
            save_outcome(trial.outcome, self._disk.folder(identity))
        else:
            self._disk.put(trial)
        self._known[identity] = trial

    def get(self, identity: str) -> Trial | None:
        if identity not in self._known and (trial := self._disk.get(identity)):
            self._known[identity] = trial
        return self._known.get(identity)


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
