"""Progress and messages for the user, on standard error."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from thetalab.base.errors import UserError

log = logging.getLogger("thetalab")

_INTERRUPTED, _BROKEN_PIPE = 130, 141
_QUIET_SECONDS = 10

_SECRET_IN_QUERY = re.compile(r"(?i)([?&;]\w*(?:password|passwd|pwd|secret|token|odbc_connect)=)[^&\s]*")
_SECRET_BEFORE_HOST = re.compile(r"(://[^/\s:@]*):\S*@")
# Besides the control characters, these hold the marks that reverse the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# Libraries that run out of something often say so only in the text of an error.
_SIGNS_OF_EXHAUSTION = {
    "memory": (
        "cannot allocate memory",
        "out of memory",
        "bad_alloc",
        "failed to map segment",
        "can't start new thread",
    ),
    "disk space": ("no space left on device", "disk quota exceeded", "disk is full"),
}


def redact(text: str) -> str:
    """Hide the passwords in any addresses."""
    return _SECRET_BEFORE_HOST.sub(r"\1:***@", _SECRET_IN_QUERY.sub(r"\1***", text))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing. Line feeds stay."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def exhausted_resource(error: BaseException) -> str | None:
    """What has run out, "memory" or "disk space", if that is the cause of this error."""
    if isinstance(error, MemoryError):
        return "memory"
    text = str(error).lower()
    found = (name for name, signs in _SIGNS_OF_EXHAUSTION.items() if any(sign in text for sign in signs))
    return next(found, None)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Standard error is looked up each time, since a progress bar redirects it. It may be on a full disk.
        with suppress(OSError):
            print(printable(redact(record.getMessage())), file=sys.stderr)


@contextmanager
def talking_to_user() -> Iterator[None]:
    """Show messages, and end on a user's mistake or a machine's limit with its cause and no traceback."""
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.INFO)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        _flush_or_discard_output()
        sys.exit(_BROKEN_PIPE)
    except KeyboardInterrupt:
        log.error("Interrupted. What was finished is kept, and the same command goes on from there.")
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if not (cause := _cause(error)):
            raise
        _flush_or_discard_output()
        log.error("Error: %s", cause)
        sys.exit(1)


def _cause(error: Exception) -> str | None:
    """What to tell the user, or None if the error is a fault in thetalab."""
    if isinstance(error, UserError):
        return str(error)
    match exhausted_resource(error):
        case "memory":
            return "There is not enough memory. Use fewer rows, columns or --jobs, or allow more memory."
        case "disk space":
            return "The disk is full. Free some space and run the same command; what was finished is kept."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return None


def _flush_or_discard_output() -> None:
    """Output that cannot be written would fail once more as Python exits, with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def progress(
    description: str, *, only_bar: bool = False, wanted: bool = True
) -> Iterator[Callable[[int, int | None], None]]:
    """Yield `update(done, total)`. It moves a bar on a terminal, and in a pipe writes an occasional line."""
    if not wanted or (only_bar and not sys.stderr.isatty()):
        yield lambda done, total: None
        return
    if not sys.stderr.isatty():
        said = time.monotonic()

        def say_now_and_then(done: int, total: int | None) -> None:
            nonlocal said
            if total and time.monotonic() - said > _QUIET_SECONDS:
                said = time.monotonic()
                log.info("%s: %d of %d.", description, min(done, total), total)

        yield say_now_and_then
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=min(done, total or done), total=total)
