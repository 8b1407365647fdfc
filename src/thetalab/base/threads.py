"""How many threads BLAS may use."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_FEW_ROWS, _FEW_FEATURES = 5000, 1000


def threads_for(X: Any) -> AbstractContextManager[Any]:
    """One for a small table, on which more only wait for each other and take the core that logs."""
    rows, features = X.shape
    return _controller().limit(limits=1) if rows < _FEW_ROWS and features < _FEW_FEATURES else nullcontext()


@cache
def _controller() -> Any:
    return ThreadpoolController()
