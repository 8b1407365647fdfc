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

FORMAT = 2


class Outbox:
    def __init__(self, project: Project) -> None:
        self._home = project.home
        self._waiting = project.outbox
        self._held = project.outbox / "held"
        self._locks = project.state / "locks"

    def put(self, record: Record) -> None:
        self._write(self._next_path(record.key), record)

    @contextmanager
    def holding(self, if_interrupted: Record) -> Iterator[None]:
        """Send this record only if the block does not finish, even when the process is killed outright.

        The lock also makes a second process with the same key wait for the first.
        """
        path = self._held / f"{if_interrupted.key}.json"
        with self.lock(if_interrupted.key):
            self._write(path, if_interrupted)
            yield
            path.unlink()

    def waiting(self) -> list[Path]:
        """The files of the records to log, oldest first. Whoever logs them holds `lock("store")`."""
        for path in self._held.glob("*.json"):
            with suppress(Timeout, FileNotFoundError), self.lock(path.stem).acquire(blocking=False):
                path.replace(self._next_path(path.stem))
        return sorted(self._waiting.glob("*.json"))

    def set_aside(self, path: Path) -> Path:
        """Keep a record that cannot be logged where it holds up no other."""
        return path.replace(path.with_suffix(".refused"))

    def lock(self, name: str) -> FileLock:
        return FileLock(self._locks / name)

    def _next_path(self, key: str) -> Path:
        # A coarse clock, as on Windows, can give two records the same time. The finer one keeps their order.
        return self._waiting / f"{time.time_ns()}-{time.perf_counter_ns():020}-{key}.json"

    def _write(self, path: Path, record: Record) -> None:
        """Paths are kept relative to the project, which may move while the record waits."""
        saved = {"format": FORMAT, **asdict(record)}
        write_text(path, json.dumps(saved, default=lambda file: file.relative_to(self._home).as_posix()))


def read_record(path: Path) -> Record:
    """Format 1, of release 0.1.0, lacks some keys that have defaults."""
    try:
        saved = json.loads(path.read_bytes())
        if (found := saved.pop("format", 1)) <= FORMAT:
            return Record(**saved)
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError("its file is damaged") from error
    raise ValueError(f"it has format {found}, of a later thetalab")
