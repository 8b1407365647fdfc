"""Where work runs: in this process, in copies of it, in new ones through joblib, or on a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError

from thetalab.base.errors import UserError
from thetalab.base.forks import CAN_FORK, Forks, WorkerLostError
from thetalab.base.processes import follow_parent
from thetalab.base.threads import limit_threads, load_scipy
from thetalab.data.dataset import Dataset
from thetalab.training import Workbench, workbench_for

# Each process holds matrices of its own, so a larger table gets one, with every core for its BLAS.
_MOST_CELLS_FOR_PROCESSES = 20_000_000
_MOST_PROCESSES = 8
_WORKER_LOST = (
    "A worker process was killed, most likely for lack of memory. Run the same command with fewer --jobs; "
    "the finished trials are kept."
)

T = TypeVar("T")
Job: TypeAlias = Callable[[Workbench], T]


class Engine(Protocol):
    def run(self, jobs: Sequence[Job[T]], dataset: Dataset, key: str) -> Iterator[T]:
        """Each job's answer as it finishes. `key` names the data set, so that workers can keep it."""


def run_job(job: Job[T], dataset: Dataset, key: str) -> T:
    return job(workbench_for(dataset, key))


@dataclass(frozen=True)
class Local:
    processes: int

    def run(self, jobs: Sequence[Job[T]], dataset: Dataset, key: str) -> Iterator[T]:
        if effective_n_jobs(self.processes) == 1:
            yield from (run_job(job, dataset, key) for job in jobs)
            return
        # joblib gives each worker's BLAS its share of the cores.
        with parallel_config("loky", initializer=follow_parent, initargs=(os.getpid(),)):
            parallel = Parallel(self.processes, return_as="generator_unordered", batch_size=1)
        try:
            yield from parallel(delayed(run_job)(job, dataset, key) for job in jobs)
        except TerminatedWorkerError:
            raise UserError(_WORKER_LOST) from None


class Forked:
    """Copies of this process, which start at once and read the table where it already is."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._forks: dict[str, Forks] = {}

    def run(self, jobs: Sequence[Job[T]], dataset: Dataset, key: str) -> Iterator[T]:
        if key not in self._forks:
            self.close()
            load_scipy()
            share = partial(limit_threads, max(1, effective_n_jobs(-1) // self._processes))
            self._forks[key] = Forks(self._processes, partial(run_job, dataset=dataset, key=key), share)
        left = len(jobs)
        try:
            for answer in self._forks[key].run(jobs):
                left -= 1
                yield answer
        except WorkerLostError:
            raise UserError(_WORKER_LOST) from None
        finally:
            if left:  # No one waits for the jobs that are still running.
                self.close()

    def close(self) -> None:
        while self._forks:
            self._forks.popitem()[1].end()


def processes_for(dataset: Dataset) -> int:
    """How many `fit` uses unless it is told."""
    return 1 if dataset.frame.size > _MOST_CELLS_FOR_PROCESSES else min(effective_n_jobs(-1), _MOST_PROCESSES)


@contextmanager
def open_engine(jobs: int, cluster: str | None, *, own_process: bool = False) -> Iterator[Engine]:
    """Only thetalab's `own_process` is copied, since another program's threads may not outlive that.

    Nor may those of a user's estimator, such as LightGBM's, so a process that fits one is not our own.
    """
    if cluster is None and own_process and CAN_FORK and effective_n_jobs(jobs) > 1:
        with closing(Forked(effective_n_jobs(jobs))) as forked:
            yield forked
        return
    if cluster is None:
        with warnings.catch_warnings():
            # joblib replaces a worker whose memory has grown, between its jobs, so nothing is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield Local(jobs)
        return
    try:
        from thetalab.search.cluster import Cluster
    except ModuleNotFoundError:
        raise UserError("--cluster needs Dask. Install thetalab with its `cluster` extra.") from None
    with Cluster.connect(cluster) as engine:
        yield engine
