"""Records wait on disk until the store has them, so neither a crash nor a dead server loses one."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from thetalab.base.files import write_text
from thetalab.base.project import Project
from thetalab.tracking.records import Record


class Outbox:
    def __init__(self, project: Project) -> None:
        self._waiting = project.outbox
        self._held = project.outbox / "held"
        self._locks = project.state / "locks"

    def put(self, record: Record) -> None:
        _write(self._place(record.key), record)

    @contextmanager
    def holding(self, last_word: Record) -> Iterator[None]:
        """Send `last_word` only if the block does not finish, even when this process is killed outright.

        The lock also makes a second process with the same key wait for the first.
        """
        path = self._held / f"{last_word.key}.json"
        with self.lock(last_word.key):
            _write(path, last_word)
            yield
            path.unlink()

    def waiting(self) -> Iterator[tuple[Path, Record]]:
        """The records in order. Hold `lock("store")`, and delete each file once it is logged."""
        for path in self._held.glob("*.json"):
            with suppress(Timeout, FileNotFoundError), self.lock(path.stem).acquire(blocking=False):
                path.replace(self._place(path.stem))
        for path in sorted(self._waiting.glob("*.json")):
            yield path, Record(**json.loads(path.read_bytes()))

    def lock(self, name: str) -> FileLock:
        return FileLock(self._locks / name)

    def _place(self, key: str) -> Path:
        return self._waiting / f"{time.time_ns()}-{key}.json"


def _write(path: Path, record: Record) -> None:
    write_text(path, json.dumps(asdict(record)))
