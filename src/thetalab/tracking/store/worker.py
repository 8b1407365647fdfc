"""The process that talks to the store through MLflow, and the command's end of the line to it."""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from thetalab.base.errors import UserError
from thetalab.base.processes import follow_parent
from thetalab.base.project import Project
from thetalab.tracking.records import StoreError
from thetalab.tracking.store import location
from thetalab.tracking.store.failures import store_error

if TYPE_CHECKING:
    from thetalab.tracking.store.client import Store

OFFLINE_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_STORE_DEFAULTS = OFFLINE_MLFLOW | {
    # The outbox does the retrying. MLflow's own would keep the user waiting for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "6",
    "PGCONNECT_TIMEOUT": "6",
}
_STORE_OVERRIDES = {
    "OPENBLAS_NUM_THREADS": "1",
    # A record leaves the outbox when the call that logs it returns, so by then it must be in the store.
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
}
_TABLE_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "scipy")


class StoreProcess:
    """Unlike a pool's worker, it starts before NumPy is imported and never imports the caller's script."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # MLflow's logs hold tracebacks and passwords. Errors come as answers.
            env=_STORE_DEFAULTS | os.environ | _STORE_OVERRIDES,
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )

    def call(self, method: str, *arguments: object) -> Any:
        """Run a method of `Store`. One call at a time."""
        assert self._child.stdin
        assert self._child.stdout
        try:
            pickle.dump((self._project, method, arguments), self._child.stdin)
            self._child.stdin.flush()
            answer = pickle.load(self._child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise StoreError("The process that logs to MLflow ended early, perhaps out of memory.") from None
        if isinstance(answer, UserError):
            raise answer
        return answer

    def end(self) -> None:
        """Kill it: all that it was asked is done or still in the outbox, and MLflow is slow to unload."""
        with suppress(OSError), self._child:
            self._child.kill()


@cache
def _open(project: Project) -> "Store":
    from thetalab.tracking.store.client import Store

    return Store(project)


def _import_ahead() -> None:
    """Do the slow imports while the command prepares. If one fails, it fails again where it is needed."""
    uri = location.chosen_uri()
    gc.disable()  # The imports make a million objects and free none.
    # MLflow imports the libraries for tables if it finds them, though it logs without them.
    hidden: dict[str, Any] = {name: None for name in _TABLE_LIBRARIES if name not in sys.modules}
    sys.modules.update(hidden)
    with suppress(Exception):
        import_module("thetalab.tracking.store.client")
        if uri is None or location.is_database(uri):
            import_module("mlflow.store.tracking.sqlalchemy_store")
    for name in hidden:
        del sys.modules[name]
    gc.freeze()
    gc.set_threshold(100_000)  # Logging, too, makes objects by the thousand.
    gc.enable()


def _answer(project: Project, method: str, arguments: tuple[object, ...]) -> object:
    """What the method returns, or else the error to show."""
    try:
        return getattr(_open(project), method)(*arguments)
    except UserError as error:
        return error
    except Exception as error:
        return store_error(error, str(location.database_file(project) or location.chosen_uri()))


def _serve() -> None:
    follow_parent(int(sys.argv[1]))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    _import_ahead()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
    os._exit(0)  # The parent is gone, and closing its pipe in the usual way would raise.


if __name__ == "__main__":
    _serve()
