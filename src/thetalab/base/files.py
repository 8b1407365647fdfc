"""Writing files so that a reader finds the old one or the new one, never half of either."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from thetalab.base.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once the block has succeeded."""
    if path.is_char_device() or path.is_fifo():  # Such as /dev/null, which must stay what it is.
        yield path
        return
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder.")
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def require_writable(folder: Path) -> None:
    """Fail now, rather than after the work that was to be written there."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror}.") from error


def copy_together(sources: dict[Path, Path]) -> None:
    """Each target from its source. None is replaced until all have been written."""
    with ExitStack() as stack:
        for target, source in sources.items():
            with source.open("rb") as read, stack.enter_context(replacing(target)).open("wb") as written:
                shutil.copyfileobj(read, written)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
