"""Jobs on a Dask cluster. Workers get the data once, and need neither a shared disk nor MLflow."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, Self

from distributed import Client, KilledWorker, as_completed

from thetalab.base.errors import UserError
from thetalab.base.hashing import code_digest
from thetalab.base.messages import log
from thetalab.data.dataset import Dataset
from thetalab.search.engines import Job, T, run_job

_CONNECT_SECONDS = 6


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
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"The Dask scheduler at {address} does not answer ({error}).") from None
        with client:
            if not client.nthreads():
                log.info("Waiting for a worker to join %s.", address)
                client.wait_for_workers(1)
            _require_same_code(client)
            yield cls(client)

    def run(self, jobs: Sequence[Job[T]], dataset: Dataset, key: str) -> Iterator[T]:
        try:
            if key not in self._sent:
                self._sent = {key: self._client.scatter(dataset, broadcast=True, hash=False)}
            futures = [self._client.submit(run_job, job, self._sent[key], key, pure=False) for job in jobs]
            # Dask runs a lost worker's jobs again on the others.
            for future in as_completed(futures, loop=self._client.loop):
                yield future.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise UserError(
                f"The cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Run the same command again; the finished trials are kept."
            ) from None


def _require_same_code(client: Any) -> None:
    """A result is filed under this process's code, so a worker's must be the same."""
    try:
        same = set(client.run(code_digest).values()) == {code_digest()}
    except ImportError:
        same = False
    if not same:
        raise UserError("The Dask scheduler and every worker need the very thetalab that is installed here.")
