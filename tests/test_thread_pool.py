import itertools
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import closing

import pytest

from thetalab.base.thread_pool import ThreadPool


def interrupted_at(moment, action):
    """Whether it came to that moment. Python looks for Ctrl-C as a function starts, and as a C call ends."""
    moments = itertools.count()

    def watch(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    try:
        sys.setprofile(watch)
        action()
        sys.setprofile(None)
    except KeyboardInterrupt:
        return True
    return False


def test_the_pool_still_answers_after_an_interrupt_at_any_moment():
    for moment in itertools.count():
        pool, answered = ThreadPool(1), threading.Event()
        if not interrupted_at(moment, lambda pool=pool: list(pool.map(abs, [-1, -2]))):
            break
        # It is asked from another thread, so that a held lock fails the test and does not hang it.
        threading.Thread(target=pool.submit, args=[answered.set], daemon=True).start()
        assert answered.wait(60), moment
        pool.close()
    pool.close()
    assert moment > 5


def test_answers_come_in_order_or_as_they_finish():
    held = threading.Event()
    with closing(ThreadPool(2)) as pool:
        answers = pool.map(lambda job: job(), [held.wait, lambda: "quick"], ordered=False)
        assert next(answers) == "quick"
        held.set()
        assert list(answers) == [True]
        held.clear()
        assert list(pool.map(lambda job: job(), [held.wait, held.set])) == [True, None]


def test_an_error_reaches_the_caller_and_the_thread_goes_on():
    with closing(ThreadPool(1)) as pool:
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        assert pool.submit(divmod, 7, 2).result() == (3, 1)


def test_closing_drops_the_work_that_has_not_started():
    pool, held = ThreadPool(1), threading.Event()
    pool.submit(held.wait)
    late = pool.submit(abs, -1)
    pool.close(wait=False)
    held.set()
    with pytest.raises(CancelledError):
        late.result()
    with pytest.raises(RuntimeError, match="closed"):
        pool.submit(abs, -1)
