"""Logging from a second process, so that MLflow's slow start and its writes overlap with training."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.tracking import location
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.records import Record, StoredRun, StoreError
from thetalab.tracking.worker import StoreProcess

_MAY_BE_BACK_SECONDS = 30


class Tracker:
    """Work goes on when the store fails: the user is told once, and the records stay in the outbox."""

    def __init__(self, project: Project, *, reading: bool = False) -> None:
        """A command that is `reading` cannot do without the store, and gets its errors raised instead."""
        if reading and not location.has_store(project):
            raise UserError(f"There are no runs in {project.home} yet. Make one with `thetalab run`.")
        self._reading = reading
        self.project = project
        self.outbox = Outbox(project)
        self._error: UserError | None = None
        self._failed_at = -math.inf
        self._store = StoreProcess(project)
        self._queue = ThreadPoolExecutor(1)
        self._queue.submit(self._flush)

    @property
    def failed(self) -> bool:
        return self._error is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if any(self.project.outbox.rglob("*.json")):
                self._queue.submit(self._last_flush).result()
        finally:
            self._error = StoreError("Closed.")  # Nothing that fails from here on is news.
            self._queue.shutdown(wait=False, cancel_futures=True)
            self._store.end()

    def log(self, record: Record) -> None:
        self.outbox.put(record)
        self._queue.submit(self._flush_unless_failed)

    def runs(self, tags: dict[str, str], *, everywhere: bool = False) -> list[StoredRun]:
        """As in `Store`, like the methods below. Each is answered after all that was logged before it."""
        return list(self._ask("runs", tags, everywhere))

    def runs_if_reachable(self, tags: dict[str, str], *, everywhere: bool = False) -> list[StoredRun]:
        try:
            return self.runs(tags, everywhere=everywhere)
        except StoreError as error:
            if not self.failed:
                self._report(error)
            return []

    def run(self, run_id: str) -> StoredRun:
        run: StoredRun = self._ask("run", run_id)
        return run

    def download(self, run_id: str, name: str, target: Path) -> None:
        self._ask("download", run_id, name, target)

    def download_model(self, address: str, target: Path) -> None:
        self._ask("download_model", address, target)

    def register(self, key: str, name: str, alias: str) -> str:
        return str(self._ask("register", key, name, alias))

    def _ask(self, method: str, *arguments: object) -> Any:
        def answer() -> Any:
            if self._error:
                raise self._error
            return self._store.call(method, *arguments)

        return self._queue.submit(answer).result()

    def _last_flush(self) -> None:
        if time.monotonic() - self._failed_at > _MAY_BE_BACK_SECONDS:
            self._flush()

    def _flush_unless_failed(self) -> None:
        """Each of many queued flushes would otherwise wait out a dead server's timeout."""
        if not self.failed:
            self._flush()

    def _flush(self) -> None:
        try:
            for refusal in self._store.call("flush"):
                log.warning(refusal)
        except UserError as error:
            self._report(error)

    def _report(self, error: UserError) -> None:
        if not self.failed and not self._reading:
            log.warning("%s Results are kept on disk, and the next run logs them.", error)
        self._error, self._failed_at = error, time.monotonic()
