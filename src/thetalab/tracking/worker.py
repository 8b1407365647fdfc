"""The process that talks to the store, and the parent's end of the line to it."""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from thetalab.base.errors import UserError
from thetalab.base.processes import follow_parent
from thetalab.base.project import Project
from thetalab.tracking.records import StoreError

if TYPE_CHECKING:
    from thetalab.tracking.store import Store


class StoreProcess:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )

    def call(self, method: str, *arguments: object) -> Any:
        """A method of `Store`. One call at a time."""
        assert self._child.stdin
        assert self._child.stdout
        try:
            pickle.dump((self._project, method, arguments), self._child.stdin)
            self._child.stdin.flush()
            answer = pickle.load(self._child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise StoreError("The process that logs to MLflow ended early.") from None
        if isinstance(answer, UserError):
            raise answer
        return answer

    def end(self) -> None:
        """At once: all that it was asked is done or still in the outbox, and MLflow is slow to unload."""
        with suppress(OSError), self._child:
            self._child.kill()


@cache
def _open(project: Project) -> "Store":
    gc.disable()  # The import makes a million objects and frees none.
    try:
        from thetalab.tracking.store import Store

        return Store(project)
    finally:
        gc.freeze()
        gc.enable()


def _serve() -> None:
    follow_parent(int(sys.argv[1]))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            project, method, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = getattr(_open(project), method)(*arguments)
            except UserError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
    os._exit(0)  # The parent is gone, and closing its pipe in the usual way would raise.


if __name__ == "__main__":
    _serve()
