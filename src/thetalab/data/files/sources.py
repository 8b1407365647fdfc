"""Where tables come from. A file's first bytes say what it is, or failing that its name."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.errors import UserError
from thetalab.base.project import template_folder
from thetalab.base.wording import quoted
from thetalab.data.files.cells import Cells, mixed_column
from thetalab.data.files.delimited import read_delimited
from thetalab.data.files.limits import require_within_limits
from thetalab.data.files.typed_tables import MemoryTable, table_cells
from thetalab.data.names import find_name
from thetalab.data.options import ReadOptions, option

_ZIP = b"PK\x03\x04"
_READSTAT = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
BUNDLED_TARGETS = {
    "breast_cancer": "diagnosis",
    "diabetes": "progression",
    "digits": "digit",
    "iris": "species",
    "wine": "cultivar",
    "spam": "label",
}


def table_source(given: object) -> Path | MemoryTable:
    """What a caller in Python gave: a path, a pandas or Polars data frame, or an Arrow table."""
    if isinstance(given, str | PathLike):
        return Path(given)
    is_streamed = hasattr(given, "__arrow_c_stream__") and len(getattr(given, "shape", ())) == 2
    if is_streamed or isinstance(given, pd.DataFrame):
        return given
    raise UserError(f"Give a DataFrame, an Arrow table or a path, not a {type(given).__name__}.")


def open_cells(source: Path | MemoryTable, options: ReadOptions) -> Cells:
    """Every cell of a source. Text files and workbooks come without names for their columns."""
    if not isinstance(source, Path):
        return table_cells(source)
    with unpacked(source, whole=True) as path, read_errors(source):
        return read_file(path, options)


@contextmanager
def read_errors(source: Path) -> Iterator[None]:
    try:
        yield
    # An archive that is encrypted or unusually packed raises a RuntimeError.
    except (OSError, EOFError, RuntimeError, zlib.error, BadZipFile, pa.ArrowException) as error:
        raise UserError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def unpacked(source: Path, *, whole: bool = False) -> Iterator[Path]:
    """Yield the file itself, or a copy of the one table in a zip archive. `whole` says that it must fit."""
    with ExitStack() as stack:
        with read_errors(source):
            if not source.is_file():
                raise UserError(f"There is no file {source}. Name a regular file that holds the table.")
            path = _extracted(source, stack, whole) if _first_bytes(source) == _ZIP else source
        yield path


def _extracted(path: Path, stack: ExitStack, whole: bool) -> Path:
    with ZipFile(path) as archive:
        if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
            return path  # A workbook is a zip archive too.
        beside = re.compile(r"(?i)/$|(^|/)(\.[^./]|__MACOSX/|(readme|licen[cs]e)(\.(txt|md))?$)")
        names = [name for name in archive.namelist() if not beside.search(name)]
        if len(names) != 1:
            raise UserError(f"{path.name} holds {quoted(names) or 'no table'}. Unpack it and name one table.")
        if whole:
            require_within_limits(path.name, size=archive.getinfo(names[0]).file_size)
        return Path(archive.extract(names[0], stack.enter_context(TemporaryDirectory())))


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def file_kind(path: Path) -> Literal["workbook", "parquet", "frame", "gzip", "text"]:
    start, suffix = _first_bytes(path), path.suffix.lower()
    if start in (_ZIP, b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if start == b"PAR1":
        return "parquet"
    if suffix in (".jsonl", ".ndjson", *_READSTAT):
        return "frame"
    if start[:1] in (b"{", b"[") and suffix == ".json":
        raise UserError(f"{path.name} is JSON. Save it as CSV, or with a record on each line as .jsonl.")
    if suffix == ".arff" or start.lower() == b"@rel":
        raise UserError(f"{path.name} is ARFF, Weka's format. Save the table as CSV, xlsx or Parquet.")
    return "gzip" if start.startswith(b"\x1f\x8b") else "text"


def read_file(path: Path, options: ReadOptions) -> Cells:
    require_within_limits(path.name, size=path.stat().st_size)
    if (kind := file_kind(path)) == "workbook":
        return _read_workbook(path, options.sheet)
    if kind in ("parquet", "frame"):
        table = _read_parquet(path) if kind == "parquet" else _read_frame(path, path.suffix.lower(), options)
        return replace(table_cells(table, path.name), from_file=True)
    return read_delimited(path, options, compressed=kind == "gzip")


def _read_parquet(path: Path) -> MemoryTable:
    import pyarrow.parquet

    with path.open("rb") as file, pyarrow.parquet.ParquetFile(file) as parquet:
        require_within_limits(path.name, parquet.metadata.num_rows, parquet.metadata.num_columns)
        return parquet.read()


def _read_frame(path: Path, suffix: str, options: ReadOptions) -> pd.DataFrame:
    """JSON Lines, or a file of SPSS, Stata or SAS with each labelled value as its label."""
    import pyreadstat

    encoding = None if options.encoding == "utf-8" else options.encoding
    try:
        if suffix not in _READSTAT:
            with path.open(encoding=encoding or "utf-8-sig") as lines:
                # As one array, whose lines are the file's, so that an error names the right one.
                text = "".join(f",{line}" if line.strip() else line for line in lines)
            records = json.loads(f"[{text.replace(',', '', 1)}]")
            if not all(isinstance(record, dict) for record in records):
                raise ValueError('each line must be an object that names its columns, as in {"age": 31}')
            return pd.json_normalize(records)
        kind = _READSTAT[suffix]
        labels = {"apply_value_formats": True, "formats_as_category": False} if kind in ("sav", "dta") else {}
        frame: pd.DataFrame = getattr(pyreadstat, f"read_{kind}")(str(path), encoding=encoding, **labels)[0]
        return frame
    except (ValueError, TypeError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise UserError(f"Cannot read {path.name} as a {suffix} file: {error}.") from error


def _read_workbook(path: Path, wanted: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            names = [find_name(wanted, book.sheet_names, option("sheet"), "sheet")]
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
        raise UserError(f"{path.name} cannot be read as a workbook ({error}).") from error
    # A cell merged downwards shows its value in every row.
    for (top, left), (bottom, _) in tables[0].merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    columns = [mixed_column([_as_shown(cell) for cell in column]) for column in zip(*rows, strict=True)]
    notes = [f"Read the sheet {tables[0].name!r}. Choose another with {option('sheet')}."]
    return Cells(path.name, columns, np.arange(1, len(rows) + 1), notes=notes if len(sheets) > 1 else [])


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float, but shows 3.0 as 3."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell


def bundled_frame(name: str) -> pd.DataFrame:
    """One of scikit-learn's tables in its own units, or made-up messages. The target comes last."""
    if name == "spam":
        return pd.read_csv(template_folder() / "examples/messages.csv")
    from sklearn import datasets

    loaded = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    target = loaded.target_names[loaded.target] if "target_names" in loaded else loaded.target
    return pd.DataFrame(loaded.data, columns=loaded.feature_names).assign(**{BUNDLED_TARGETS[name]: target})
