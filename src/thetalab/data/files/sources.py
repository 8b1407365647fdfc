"""Files and data frames as cells. A file's first bytes say what it is, whatever its name."""

import re
import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.wording import quoted
from thetalab.data.files.cells import Cells, Column
from thetalab.data.files.delimited import read_delimited
from thetalab.data.files.limits import require_within_limits
from thetalab.data.names import name_key, tidy
from thetalab.data.options import ReadOptions, option

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_cells(path: Path, options: ReadOptions) -> Cells:
    """Every cell of a file. Only Parquet comes with its columns named."""
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file. Name the file that holds the table.")
        with path.open("rb") as file:
            start = file.read(4)
        require_within_limits(path.name, size=path.stat().st_size)
        if start == _PARQUET:
            return _read_parquet(path)
        if start in _WORKBOOKS:
            return _read_workbook(path, options.sheet)
        if start[:1] in (b"{", b"[") and path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            raise UserError(f"{path.name} is JSON. Save the table as CSV, xlsx or Parquet.")
        return read_delimited(path, options, compressed=start.startswith(_GZIP))
    except FileNotFoundError:
        raise UserError(f"There is no file {path}.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def frame_cells(frame: pd.DataFrame, source: str = "the data frame") -> Cells:
    columns = [_from_series(values) for _, values in frame.items()]
    names = [tidy(str(name)) for name in frame.columns]
    return Cells(source, columns, np.arange(1, len(frame) + 1), names, from_file=False)


def _from_series(values: "pd.Series[Any]") -> Column:
    if values.dtype != object:
        try:
            return _plain(pa.table({"values": values}).column(0))
        except (pa.ArrowException, TypeError):
            pass  # a type that Arrow lacks is read by its text
    return _spelled([None if gap else value for value, gap in zip(values, values.isna(), strict=True)])


def _plain(column: Column) -> Column:
    """A column that can be cast to text and to numbers. Moments with a time zone become UTC."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
    if pa.types.is_duration(column.type):
        return pa.chunked_array([column.to_pandas().dt.total_seconds()])
    if (
        pa.types.is_temporal(column.type)
        or pa.types.is_float32(column.type)
        or pa.types.is_decimal(column.type)
    ):
        return column.cast(pa.string())  # so that a float32 of 0.1 reads as it would from a CSV file
    is_plain = re.fullmatch(r"u?int\d+|double|bool|(large_)?string", str(column.type))
    return column if is_plain else _spelled(column.to_pylist())


def _spelled(values: list[Any]) -> Column:
    return pa.chunked_array([list(map(_as_text, values))], pa.string())


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return "" if value is None else str(value)


def _read_parquet(path: Path) -> Cells:
    import pyarrow.parquet

    with path.open("rb") as file:
        parquet = pyarrow.parquet.ParquetFile(file)
        require_within_limits(path.name, parquet.metadata.num_rows, parquet.metadata.num_columns)
        table = parquet.read()
    names = [tidy(name) for name in table.column_names]
    cells = Cells(path.name, list(map(_plain, table.columns)), np.arange(1, len(table) + 1), names)
    return cells.with_columns([at for at, name in enumerate(names) if not name.startswith("__index_level_")])


def _read_workbook(path: Path, wanted: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is None:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
        elif not (names := [name for name in book.sheet_names if name_key(name) == name_key(wanted)]):
            raise UserError(
                f"{path.name} has no sheet {wanted!r} for {option('sheet')}. "
                + did_you_mean(wanted, book.sheet_names)
            )
        # A cover sheet has a line or two, and is passed over for a sheet that could hold a table.
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
        tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
        if not tables:
            raise UserError(f"{path.name} is empty.")
        if max(tables, key=lambda sheet: sheet.height * sheet.width) is not tables[0]:
            raise UserError(
                f"{path.name} has the sheets {quoted(sheet.name for sheet in tables)}, and the first is "
                f"not the largest. Choose one with {option('sheet')}."
            )
        require_within_limits(path.name, tables[0].height, tables[0].width)
        rows = tables[0].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(
            f"{path.name} cannot be read as a workbook ({error}). If it is a zip archive, unpack it first."
        ) from error
    # A cell merged downwards shows its value in every row.
    for (top, left), (bottom, _) in tables[0].merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    columns = [_spelled([_as_shown(cell) for cell in column]) for column in zip(*rows, strict=True)]
    cells = Cells(path.name, columns, np.arange(1, len(rows) + 1))
    if len(sheets) > 1:
        return cells.noting(f"Read the sheet {tables[0].name!r}. Choose another with {option('sheet')}.")
    return cells


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float, but shows 3.0 as 3."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell
