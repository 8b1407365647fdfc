"""Threads that can be interrupted at any moment.

Ctrl-C can leave a lock of the standard library's pool held, and then the clean-up waits for ever. Here
threads meet only in `SimpleQueue`, whose calls are never left half done.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeAlias, TypeVar

T = TypeVar("T")
_Outcomes: TypeAlias = SimpleQueue[tuple[Any, BaseException | None]]


class Answer(Generic[T]):
    def __init__(self, outcomes: _Outcomes) -> None:
        self._outcomes = outcomes

    def result(self) -> T:
        """Wait for the work, and return or raise what it did. It can be asked only once."""
        value: T
        value, error = self._outcomes.get()
        if error is not None:
            raise error
        return value


class ThreadPool:
    def __init__(self, count: int) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], Any], _Outcomes] | None] = SimpleQueue()
        self._is_closed = False
        self._threads = [Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def submit(self, work: Callable[..., T], *arguments: object) -> Answer[T]:
        return self._submit(partial(work, *arguments), SimpleQueue())

    def map(self, work: Callable[[Any], T], jobs: Iterable[Any], *, ordered: bool = True) -> Iterator[T]:
        """The jobs start in order. Unless the answers are `ordered`, each comes as it finishes."""
        shared: _Outcomes = SimpleQueue()
        answers = [self._submit(partial(work, job), SimpleQueue() if ordered else shared) for job in jobs]
        return (answer.result() for answer in answers)

    def close(self, *, wait: bool = True) -> None:
        """Work that has not started is dropped."""
        self._is_closed = True
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _submit(self, work: Callable[[], T], outcomes: _Outcomes) -> Answer[T]:
        if self._is_closed:
            raise RuntimeError("The pool is closed.")
        self._tasks.put((work, outcomes))
        return Answer(outcomes)

    def _serve(self) -> None:
        while task := self._tasks.get():
            self._run(*task)
            del task  # Or an idle thread would keep its last job in memory.

    def _run(self, work: Callable[[], Any], outcomes: _Outcomes) -> None:
        try:
            outcomes.put((None, CancelledError()) if self._is_closed else (work(), None))
        except BaseException as error:
            outcomes.put((None, error))
