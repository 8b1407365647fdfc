"""Worker processes that are copies of this one, so that they import nothing and share its memory.

The standard library's pools cannot be stopped in the middle of their work without the risk of a hang.
"""

import gc
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from thetalab.base.processes import follow_parent
from thetalab.base.thread_pool import Answer, ThreadPool

# macOS has `fork`, but its own libraries do not outlive it.
CAN_FORK = sys.platform == "linux"


class WorkerLostError(Exception):
    """A worker ended before it had answered."""


class Forks:
    def __init__(self, count: int, work: Callable[[Any], Any], prepare: Callable[[], object]) -> None:
        """Each worker calls `prepare` once, and then `work` on its jobs. Neither is pickled."""
        context = multiprocessing.get_context("fork")
        self._workers = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for _ in range(count):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(theirs, os.getpid(), work, prepare), daemon=True)
            with theirs:
                worker.start()
            self._workers.append(worker)
            self._idle.put(ours)
        # A thread waits on each worker, so that it gets its next job while the caller is busy.
        self._callers = ThreadPool(count)

    def run(self, jobs: Sequence[Any]) -> Iterator[Any]:
        """Each job's answer as it finishes. They are started in order."""
        return self._callers.map(self._call, jobs, ordered=False)

    def submit(self, job: Any) -> Answer[Any]:
        return self._callers.submit(self._call, job)

    def end(self) -> None:
        self._callers.close(wait=False)
        for worker in self._workers:
            worker.kill()
        for worker in self._workers:
            worker.join()

    def _call(self, job: Any) -> Any:
        line = self._idle.get()
        try:
            line.send(job)
            answer, error = line.recv()
        except (EOFError, OSError):
            raise WorkerLostError from None
        finally:
            self._idle.put(line)
        if error:
            raise error
        return answer


def _serve(line: Connection, parent: int, work: Callable[[Any], Any], prepare: Callable[[], object]) -> None:
    follow_parent(parent)
    # The collector would write to every inherited object, and so copy the memory that is shared.
    gc.freeze()
    # The parent's streams may belong to its progress bar, and be locked by a thread that is not here.
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    prepare()
    while True:
        job = line.recv()
        try:
            line.send((work(job), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            line.send((None, error))
