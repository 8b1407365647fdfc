"""Where tables come from. A file's first bytes say what it is, whatever its name."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.data.files.cells import Cells, Column, text_of, typed_numbers
from thetalab.data.files.delimited import read_delimited
from thetalab.data.files.limits import require_within_limits
from thetalab.data.files.typed_tables import MemoryTable, read_parquet, table_cells
from thetalab.data.files.workbooks import read_workbook
from thetalab.data.options import ReadOptions

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_cells(source: Path | MemoryTable, options: ReadOptions) -> Cells:
    """Every cell of a source. Text files and workbooks come without names for their columns."""
    return table_cells(source) if is_table(source) else _open_file(source, options)


def _open_file(path: Path, options: ReadOptions) -> Cells:
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file. Name the file that holds the table.")
        with path.open("rb") as file:
            start = file.read(4)
        require_within_limits(path.name, size=path.stat().st_size)
        if start == _PARQUET:
            return read_parquet(path)
        if start in _WORKBOOKS:
            return read_workbook(path, options.sheet)
        if start[:1] in (b"{", b"[") and path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            raise UserError(f"{path.name} is JSON. Save the table as CSV, xlsx or Parquet.")
        if path.suffix.lower() == ".arff" or start.lower() == b"@rel":
            raise UserError(f"{path.name} is ARFF, Weka's format. Save the table as CSV, xlsx or Parquet.")
        return read_delimited(path, options, compressed=start.startswith(_GZIP))
    except FileNotFoundError:
        raise UserError(f"There is no file {path}.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def is_table(candidate: object) -> bool:
    """Whether this is a table in memory: a pandas or Polars data frame, or an Arrow table."""
    return isinstance(candidate, pd.DataFrame) or (
        hasattr(candidate, "__arrow_c_stream__") and len(getattr(candidate, "shape", ())) == 2
    )


def checked_table(candidate: object) -> MemoryTable:
    """What a caller in Python gave in place of a path."""
    if not is_table(candidate):
        raise UserError(f"Give a DataFrame, an Arrow table or a path, not a {type(candidate).__name__}.")
    return candidate


def table_digest(table: MemoryTable) -> str:
    """A hash of a table's names, types and values, however they lie in memory."""
    cells = table_cells(table)
    return digest(cells.names, [_column_digest(column) for column in cells.columns])


def _column_digest(column: Column) -> str:
    held = str(column.type).removeprefix("large_")
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return digest(held, np.array(column.fill_null(0)), np.array(column.is_null()))
    return digest(held, text_of(column).to_pylist(), typed_numbers(column))
