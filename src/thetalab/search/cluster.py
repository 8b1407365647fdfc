"""Jobs on a Dask cluster. Workers get the data once, and need neither a shared disk nor MLflow."""

import logging
import pickle
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Self

from distributed import Client, KilledWorker

from thetalab.base.errors import UserError
from thetalab.base.hashing import code_digest
from thetalab.base.messages import log
from thetalab.data.dataset import Dataset
from thetalab.search.engines import Job, T, run_job

_CONNECT_SECONDS = 6
_CHECK_SECONDS = 5


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[str, Any] = {}

    @classmethod
    @contextmanager
    def connect(cls, address: str) -> Iterator[Self]:
        if "@" in address:
            raise UserError(
                "A Dask address takes no user or password. Give tcp://HOST:PORT or tls://HOST:PORT."
            )
        with _quiet_dask(), _client(address) as client:
            _wait_for_a_worker(client)
            _require_same_code(client)
            yield cls(client)

    def run(self, jobs: Sequence[Job[T]], dataset: Dataset, key: str) -> Iterator[T]:
        finished: SimpleQueue[Any] = SimpleQueue()
        try:
            table = self._send(dataset, key)
            futures = [self._client.submit(run_job, job, table, key, pure=False) for job in jobs]
            for future in futures:
                future.add_done_callback(finished.put)
            # Dask runs a lost worker's jobs again on the others.
            for _ in futures:
                yield self._next(finished).result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise UserError(
                f"The cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Run the same command again; the finished trials are kept."
            ) from None

    def _send(self, dataset: Dataset, key: str) -> Any:
        """As a task, which the scheduler keeps. Scattered data is lost with the last worker that holds it."""
        if key not in self._sent:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # That the task is large.
                self._sent = {key: self._client.submit(pickle.loads, pickle.dumps(dataset), pure=False)}
        return self._sent[key]

    def _next(self, finished: SimpleQueue[Any]) -> Any:
        while True:
            try:
                return finished.get(timeout=_CHECK_SECONDS)
            except Empty:
                _wait_for_a_worker(self._client)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each fault that it recovers from."""
    levels = {
        logger: logger.level for logger in map(logging.getLogger, ["distributed", "distributed.client"])
    }
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _client(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"The Dask scheduler at {address} does not answer ({error}).") from None


def _wait_for_a_worker(client: Any) -> None:
    if not client.nthreads():
        log.info("Waiting for a worker to join %s.", client.scheduler.address)
        client.wait_for_workers(1)


def _require_same_code(client: Any) -> None:
    """A result is filed under this process's code, so a worker's must be the same."""
    try:
        same = set(client.run(code_digest).values()) == {code_digest()}
    except ImportError:
        same = False
    if not same:
        raise UserError("The Dask scheduler and every worker need the very thetalab that is installed here.")
