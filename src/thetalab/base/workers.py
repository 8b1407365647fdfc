"""Work on a stream of jobs, on several cores. Only a few jobs are held at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from thetalab.base.errors import UserError
from thetalab.base.forks import CAN_FORK, Forks, WorkerLostError
from thetalab.base.thread_pool import Answer, ThreadPool

InOrder: TypeAlias = Callable[[Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Workers:
    count: int = 1
    """-1 stands for one on each core."""
    may_fork: bool = False
    """Otherwise they are threads. The threads of other programs and libraries may not outlive a fork."""

    @contextmanager
    def doing(
        self, work: Callable[[Any], Any], jobs: int, warm_up: Callable[[], object]
    ) -> Iterator[InOrder]:
        """Yield a `map` of `work` for about so many jobs. `warm_up` does once what all would have to."""
        if jobs == 1:
            yield partial(map, work)
            return
        from joblib import effective_n_jobs
        from threadpoolctl import threadpool_limits

        count = min(effective_n_jobs(self.count), jobs)
        with ExitStack() as stack:
            # BLAS sums in another order on more threads. The warm-up may load another BLAS.
            stack.enter_context(threadpool_limits(1))
            warm_up()
            stack.enter_context(threadpool_limits(1))
            if count == 1:
                yield partial(map, work)
            elif self.may_fork and CAN_FORK:
                stack.callback((forks := Forks(count, work, prepare=lambda: None)).end)
                yield partial(_in_order, forks.submit, 2 * count)
            else:
                stack.callback((threads := ThreadPool(count)).close)
                yield partial(_in_order, lambda job: threads.submit(work, job), 2 * count)


def _in_order(submit: Callable[[Any], Answer[Any]], most_at_once: int, jobs: Iterable[Any]) -> Iterator[Any]:
    started: deque[Answer[Any]] = deque()
    try:
        for job in jobs:
            if len(started) == most_at_once:
                yield started.popleft().result()
            started.append(submit(job))
        while started:
            yield started.popleft().result()
    except WorkerLostError:
        raise UserError(
            "A worker process was killed, most likely for lack of memory. Use fewer --jobs."
        ) from None
