"""How a helper process behaves toward the command that started it."""

import os
import signal
import sys
import threading
import time

_CHECK_SECONDS = 0.2


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed outright."""

    def watch() -> None:
        try:
            _wait_for_end(parent)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _wait_for_end(parent: int) -> None:
    if sys.platform == "win32":
        # There a venv's python.exe stands between the two, and an orphan keeps its parent's id.
        import psutil

        psutil.Process(parent).wait()
        return
    while os.getppid() == parent:
        time.sleep(_CHECK_SECONDS)
