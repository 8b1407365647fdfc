"""The largest tables that are read."""

from thetalab.base.errors import UserError
from thetalab.base.memory import require_memory

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
MAX_BYTES = 8_000_000_000
MAX_CLASSES = 1_000

_BYTES_PER_CELL = 20  # an offset, a float, and a copy of the float


def require_within_limits(source: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Raise if a table of this shape, or of `size` bytes, is too large. Readers call this as they go."""
    mend = "Use a sample of its rows, or fewer columns."
    for count, limit, noun in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
        (size, MAX_BYTES, "bytes"),
    ):
        if count > limit:
            raise UserError(f"{source} is past the limit of {limit:,} {noun}. {mend}")
    require_memory(size + rows * columns * _BYTES_PER_CELL, f"Reading {source}", mend)
