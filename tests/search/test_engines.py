"""Workers that are copies of the command's process."""

import os
import signal
import time
from dataclasses import dataclass

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from thetalab.base.errors import UserError
from thetalab.base.forks import CAN_FORK
from thetalab.search.engines import open_engine

pytestmark = [
    pytest.mark.skipif(not CAN_FORK, reason="the tests of forked workers, which only Linux has"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


@dataclass
class Unsendable:
    """It stands for a table, which must reach the workers without being pickled."""

    values: np.ndarray

    def __reduce__(self):
        raise TypeError("The table was pickled.")


TABLE = Unsendable(np.arange(1000))


def total(bench):
    return os.getpid(), int(bench.dataset.values.sum()), {each["num_threads"] for each in threadpool_info()}


def endless(bench):
    time.sleep(1000)


def refusing(bench):
    raise UserError("No usable column.")


def dying(bench):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.slow
def test_workers_read_the_table_in_place_keep_to_their_threads_and_end_with_the_engine():
    with open_engine(2, None, own_process=True) as engine:
        with threadpool_limits(1):
            pids, sums, threads = zip(*engine.run([total] * 6, TABLE, "first"), strict=True)
        ((_, other, _),) = engine.run([total], Unsendable(np.arange(5)), "second")
    assert (set(sums), other) == ({499_500}, 10)
    assert all(1 in each for each in threads)
    assert os.getpid() not in pids
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.slow
@pytest.mark.parametrize(("job", "message"), [(refusing, "No usable column"), (dying, "lack of memory")])
def test_a_failure_stops_the_other_jobs_and_the_engine_goes_on(job, message):
    with open_engine(2, None, own_process=True) as engine:
        with pytest.raises(UserError, match=message):
            list(engine.run([endless, job, endless], TABLE, "table"))
        assert [found[1] for found in engine.run([total] * 3, TABLE, "table")] == [499_500] * 3
