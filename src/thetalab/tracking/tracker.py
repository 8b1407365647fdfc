"""Logging from a second process, so that MLflow's slow start and its writes overlap with training."""

import gc
import os
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from joblib.externals.loky import ProcessPoolExecutor

from thetalab.errors import UserError
from thetalab.messages import log
from thetalab.processes import follow_parent
from thetalab.project import Project
from thetalab.tracking import location
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.records import Record, StoredRun, StoreError

if TYPE_CHECKING:
    from thetalab.tracking.store import Store


class Tracker:
    """Work goes on when the store fails: the user is told once, and the records stay in the outbox."""

    def __init__(self, project: Project, *, reading: bool = False) -> None:
        """A command that is `reading` cannot do without the store, and gets its errors raised instead."""
        if reading and not location.has_store(project):
            raise UserError(f"There are no runs in {project.home} yet. Make one with `thetalab run`.")
        self._reading = reading
        self.project = project
        self.outbox = Outbox(project)
        self.failed = False
        self._process = ProcessPoolExecutor(
            1, initializer=follow_parent, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
        )
        self._start_flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if any(self.project.outbox.rglob("*.json")):
                # One more try, since a store that failed may be back.
                self._start_flush().exception()
        finally:
            self._process.shutdown(kill_workers=True)

    def log(self, record: Record) -> None:
        self.outbox.put(record)
        if not self.failed:
            self._start_flush()

    def runs(self, tags: dict[str, str], *, deleted_too: bool = False) -> list[StoredRun]:
        """As in `Store`, like the methods below. Each is answered after all that was logged before it."""
        return list(self._ask("runs", tags, deleted_too=deleted_too))

    def runs_if_reachable(self, tags: dict[str, str], *, deleted_too: bool = False) -> list[StoredRun]:
        if not self.failed:
            try:
                return self.runs(tags, deleted_too=deleted_too)
            except StoreError as error:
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

    def _ask(self, method: str, *arguments: object, **named: object) -> Any:
        return self._process.submit(_call, self.project, method, *arguments, **named).result()

    def _start_flush(self) -> Future[list[str]]:
        flush: Future[list[str]] = self._process.submit(_call, self.project, "flush")
        flush.add_done_callback(self._flushed)
        return flush

    def _flushed(self, flush: Future[list[str]]) -> None:
        if isinstance(error := flush.exception(), StoreError):
            self._report(error)
        elif error is None:
            for refusal in flush.result():
                log.warning(refusal)

    def _report(self, error: StoreError) -> None:
        if not self.failed and not self._reading:
            self.failed = True
            log.warning("%s Results are kept on disk, and the next run logs them.", error)


@cache
def _open(project: Project) -> "Store":
    gc.disable()  # The import makes a million objects and frees none.
    try:
        from thetalab.tracking.store import Store

        return Store(project)
    finally:
        gc.freeze()
        gc.enable()


def _call(project: Project, method: str, *arguments: object, **named: object) -> Any:
    return getattr(_open(project), method)(*arguments, **named)
