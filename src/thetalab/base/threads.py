"""How many threads BLAS may use."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

_FEW_ROWS, _FEW_FEATURES = 5000, 1000


def threads_for(X: Any) -> AbstractContextManager[Any]:
    """One for a small table, on which more only wait for each other and take the core that logs."""
    rows, features = X.shape
    return _controller().limit(limits=1) if rows < _FEW_ROWS and features < _FEW_FEATURES else nullcontext()


def limit_threads(most: int) -> None:
    """For the rest of this process's life. A library that is set to fewer stays so."""
    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(most, library.num_threads))


def load_scipy() -> None:
    """SciPy has a BLAS of its own, and a limit on threads reaches only what is loaded when it is set."""
    for name in ("scipy.linalg", "scipy.special"):
        import_module(name)


@contextmanager
def threads_from_blas() -> Iterator[int]:
    """Keep BLAS to one thread, and give the number that it had, for the caller to use itself."""
    blas = _controller().select(user_api="blas")
    count = max((each["num_threads"] for each in blas.info()), default=1)
    with blas.limit(limits=1):
        yield count


@cache
def _controller() -> Any:
    return ThreadpoolController()
