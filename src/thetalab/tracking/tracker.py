"""How commands log runs and read them back.

MLflow runs in a second process, so that its slow start and its writes overlap with training. The embedded
store is read directly, and a command that only reads it never starts that process.
"""

import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.base.thread_pool import Answer, ThreadPool
from thetalab.tracking.models.model_interface import interface_of
from thetalab.tracking.records import Record, RegisteredVersion, RunQuery, StoredRun, StoreError
from thetalab.tracking.store import location
from thetalab.tracking.store.artifacts import MODEL_FILE, local_folder, transfer
from thetalab.tracking.store.embedded import EmbeddedStore
from thetalab.tracking.store.outbox import Outbox
from thetalab.tracking.store.worker import StoreProcess
from thetalab.tracking.tags import KEY, SEARCH

_RETRY_SECONDS = 30


class Tracker:
    """Work goes on when the store fails: the user is told once, and the records stay in the outbox.

    Each question is answered after all that was logged before it.
    """

    def __init__(self, project: Project, *, reading: bool = False, idle: bool = False) -> None:
        """A command that is `reading` cannot do without the store, and gets its errors raised instead.

        One that is `idle` mostly has nothing to log, so MLflow starts only when it is needed.
        """
        self.project = project
        self.outbox = Outbox(project)
        database = location.database_file(project)
        self._embedded = EmbeddedStore(database) if database else None
        if reading and self._embedded and not self._embedded.exists and not self.outbox.waiting():
            raise UserError(f"There are no runs in {project.home} yet. Make one with `thetalab run`.")
        self._separate_registry = bool(os.environ.get("MLFLOW_REGISTRY_URI"))
        self._quiet = reading
        self._has_logged = False
        self._error: UserError | None = None
        self._failed_at = -math.inf
        self._process: StoreProcess | None = None
        self._queue = ThreadPool(1)
        if not (reading or idle) or not self._embedded:
            self._start_process()  # It imports MLflow, and touches no file until it is asked something.

    @property
    def failed(self) -> bool:
        return self._error is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._quiet |= error is not None  # The command's own error is the one to read.
        try:
            if self.outbox.waiting() and time.monotonic() - self._failed_at > _RETRY_SECONDS:
                self._quiet |= self.failed  # The user has been told.
                self._error = None
                self.connect().result()
            elif self._has_logged:  # The last flush may still have a message to give.
                self._queue.submit(lambda: None).result()
        finally:
            self._quiet = True
            self._queue.close(wait=False)
            if self._process:
                self._process.end()

    def connect(self) -> Answer[None]:
        """Open the store in the background. A `reading` command that will write calls this early."""
        self._start_process()
        return self._queue.submit(self._flush)

    def log(self, record: Record) -> None:
        if record.model:
            with suppress(UserError):  # The store's process will meet the damaged file too, and name it.
                record = replace(record, model_interface=interface_of(self.project.home / record.model))
        self.outbox.put(record)
        self._has_logged = True
        self.connect()

    def wait(self) -> None:
        """Return once MLflow has opened the store and logged all that waits, or raise why it cannot."""
        self.connect().result()
        if self._error:
            raise self._error

    def runs(self, tags: Mapping[str, str | None], **query: Any) -> list[StoredRun]:
        """The runs that have all these tags, newest first. The keywords are `RunQuery`'s."""
        return list(self._read("runs", RunQuery(tags, **query)))

    def runs_if_reachable(self, tags: Mapping[str, str | None], **query: Any) -> list[StoredRun]:
        try:
            return self.runs(tags, **query)
        except StoreError as error:
            self._report(error)
            return []

    def newest(self, tags: Mapping[str, str | None], **query: Any) -> StoredRun | None:
        """None if no run has these tags, or if the store is out of reach."""
        return next(iter(self.runs_if_reachable(tags, limit=1, **query)), None)

    def run(self, id_prefix: str) -> StoredRun:
        """The run with this id, or with an id that starts so, as the leaderboard shows it."""
        possible = re.fullmatch("[0-9a-f]+", id_prefix)
        matches = self.runs({}, id_prefix=id_prefix) if possible else []
        if possible and not matches:  # A final model's name shows the start of its file's hash.
            matches = [run for run in self.runs({SEARCH: None}) if run.tags[KEY].startswith(id_prefix)]
        if len(matches) != 1:
            found = f"{len(matches)} runs have" if matches else "No run has"
            raise UserError(f"{found} an id that starts with {id_prefix!r}. `thetalab compare` lists them.")
        return matches[0]

    def download(self, run_id: str, name: str, target: Path) -> None:
        if not self._take(EmbeddedStore.artifact_uri, run_id, name, target):
            self._ask("download", run_id, name, target.absolute())

    def download_model(self, address: str, target: Path) -> None:
        """Fetch the model file behind an address such as `models:/name@alias`."""
        if self._separate_registry or not self._take(EmbeddedStore.model_uri, address, MODEL_FILE, target):
            self._ask("download_model", address, target.absolute())

    def register(
        self, key: str, name: str, alias: str, *, tags: Mapping[str, str] | None = None, description: str = ""
    ) -> str:
        """Give the alias to the model of the run with this key, and return its version.

        The version is also tagged with the run's test scores. The one that had the alias becomes `previous`.
        """
        return str(self._ask("register", key, name, alias, dict(tags or {}), description))

    def registered(self, name: str, alias: str | None = None) -> RegisteredVersion | None:
        """The version of this registered model that has the alias, or without one the newest."""
        ask = self._ask if self._separate_registry else self._read
        version: RegisteredVersion | None = ask("registered", name, alias)
        return version

    def _read(self, method: str, *arguments: object) -> Any:
        """Call a method that `EmbeddedStore` and `Store` both have."""
        if embedded := self._readable():
            with suppress(sqlite3.Error):  # MLflow will say what is wrong.
                return getattr(embedded, method)(*arguments)
        return self._ask(method, *arguments)

    def _readable(self) -> EmbeddedStore | None:
        """The embedded store, if that is the one in use, once it holds all that was logged."""
        if not self._embedded:
            return None
        if self.failed or self.outbox.waiting():
            self.wait()
        with suppress(sqlite3.Error):
            self._embedded.follow_move()
        return self._embedded

    def _take(
        self, uri_of: Callable[[EmbeddedStore, str], str | None], owner: str, name: str, target: Path
    ) -> bool:
        """Fetch a run's or a model's file if it is on this machine, and say whether it was."""
        with suppress(sqlite3.Error):
            folder = local_folder(uri_of(embedded, owner)) if (embedded := self._readable()) else None
            if folder and (folder / name).is_file():
                transfer(folder / name, target.absolute(), self.project)
                return True
        return False

    def _start_process(self) -> StoreProcess:
        self._process = self._process or StoreProcess(self.project)
        return self._process

    def _ask(self, method: str, *arguments: object) -> Any:
        self.wait()
        return self._queue.submit(self._start_process().call, method, *arguments).result()

    def _flush(self) -> None:
        if self.failed:  # Each of many queued flushes would otherwise wait out a dead server's timeout.
            return
        try:
            for message in self._start_process().call("flush"):
                log.warning(message)
        except UserError as error:
            self._report(error)

    def _report(self, error: UserError) -> None:
        if not self.failed and not self._quiet:
            log.warning("%s Results are kept on disk, and the next run logs them.", error)
        if error is not self._error:
            self._error, self._failed_at = error, time.monotonic()
