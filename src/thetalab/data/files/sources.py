"""Where tables come from. A file's first bytes say what it is, or failing that its name."""

import json
import re
import zlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.wording import quoted
from thetalab.data.files.cells import Cells, Column, text_of, typed_numbers
from thetalab.data.files.delimited import read_delimited
from thetalab.data.files.limits import require_within_limits
from thetalab.data.files.typed_tables import MemoryTable, read_parquet, table_cells
from thetalab.data.files.workbooks import read_workbook
from thetalab.data.options import ReadOptions

_READSTAT = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def open_cells(source: Path | MemoryTable, options: ReadOptions) -> Cells:
    """Every cell of a source. Text files and workbooks come without names for their columns."""
    if is_table(source):
        return table_cells(source)
    try:
        if source.exists() and not source.is_file():
            raise UserError(f"{source} is not a regular file. Name the file that holds the table.")
        return _read_zip(source, options) if _start(source) == b"PK\x03\x04" else _read_file(source, options)
    except FileNotFoundError:
        raise UserError(f"There is no file {source}.") from None
    except (OSError, EOFError, zlib.error, BadZipFile, pa.ArrowException) as error:
        raise UserError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _read_zip(path: Path, options: ReadOptions) -> Cells:
    with ZipFile(path) as archive, TemporaryDirectory() as folder:
        if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
            return _read_file(path, options)  # A workbook is a zip archive too.
        beside = re.compile(r"(?i)/$|(^|/)(\.[^./]|__MACOSX/|(readme|licen[cs]e)(\.(txt|md))?$)")
        names = [name for name in archive.namelist() if not beside.search(name)]
        if len(names) != 1:
            raise UserError(
                f"{path.name} holds {quoted(names) or 'no table'}. Unpack it, and name one table."
            )
        require_within_limits(path.name, size=archive.getinfo(names[0]).file_size)
        try:
            table = archive.extract(names[0], folder)
        except RuntimeError as error:
            raise UserError(f"Cannot unpack {path.name}, which is encrypted or unusually packed.") from error
        return _read_file(Path(table), options)


def _read_file(path: Path, options: ReadOptions) -> Cells:
    start, suffix = _start(path), path.suffix.lower()
    require_within_limits(path.name, size=path.stat().st_size)
    if start == b"PAR1":
        return read_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return read_workbook(path, options.sheet)
    if suffix in (".jsonl", ".ndjson", *_READSTAT):
        return replace(table_cells(_read_frame(path, suffix, options), path.name), from_file=True)
    if start[:1] in (b"{", b"[") and suffix == ".json":
        raise UserError(f"{path.name} is JSON. Save it as CSV, or with a record on each line as .jsonl.")
    if suffix == ".arff" or start.lower() == b"@rel":
        raise UserError(f"{path.name} is ARFF, Weka's format. Save the table as CSV, xlsx or Parquet.")
    return read_delimited(path, options, compressed=start.startswith(b"\x1f\x8b"))


def _read_frame(path: Path, suffix: str, options: ReadOptions) -> pd.DataFrame:
    """JSON Lines, or a file of SPSS, Stata or SAS with each labelled value as its label."""
    import pyreadstat

    encoding = None if options.encoding == "utf-8" else options.encoding
    try:
        if suffix not in _READSTAT:
            with path.open(encoding=encoding or "utf-8-sig") as lines:
                # As one array, whose lines are the file's, so that an error names the right one.
                records = "".join(f",{line}" if line.strip() else line for line in lines)
            return pd.json_normalize(json.loads(f"[{records.replace(',', '', 1)}]"))
        kind = _READSTAT[suffix]
        labels = {"apply_value_formats": True, "formats_as_category": False} if kind in ("sav", "dta") else {}
        frame: pd.DataFrame = getattr(pyreadstat, f"read_{kind}")(str(path), encoding=encoding, **labels)[0]
        return frame
    except (ValueError, TypeError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise UserError(f"Cannot read {path.name} as a {suffix} file: {error}.") from error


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
