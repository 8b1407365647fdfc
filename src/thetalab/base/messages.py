"""Progress and messages for the user, on standard error."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from thetalab.base.errors import UserError

log = logging.getLogger("thetalab")

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def redact(text: str) -> str:
    """Hide the passwords in any addresses."""
    return re.sub(r"(://[^/\s:@]*):\S*@", r"\1:***@", text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar redirects it.
        print(redact(record.getMessage()), file=sys.stderr)


@contextmanager
def talking_to_user() -> Iterator[None]:
    """Show messages, and end on a user's mistake with its cause and no traceback."""
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.INFO)
    try:
        yield
        sys.stdout.flush()
    except UserError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE)
    except OSError as error:
        log.error("Error: %s", f"{error.filename}: {error.strerror}." if error.filename else error)
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. What was finished is kept, and the same command goes on from there.")
        sys.exit(_INTERRUPTED)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(done, total)`, which moves a bar on a terminal and does nothing in a pipe."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
