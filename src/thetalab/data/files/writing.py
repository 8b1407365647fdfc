"""Predictions as CSV that is safe to open in a spreadsheet, or as Parquet, written chunk by chunk."""

import csv
import gzip
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from types import SimpleNamespace
from typing import IO, Any, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.errors import UserError
from thetalab.base.files import replacing
from thetalab.base.messages import printable
from thetalab.base.wording import quoted
from thetalab.data.files.cells import Cells

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
_HARMLESS = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?|[-+]+")
# CSV under such a name would only be refused by the program that the name is for.
_OTHER_FORMATS = re.compile(
    r"(?i)\.((xlsx?|ods|tsv|jsonl?|ndjson|feather|arrow|orc|avro)(\.gz)?|(parquet|pq)\.gz|zip|gzip|bz2|xz|zst)$"
)
_HELD_BYTES = 1_000_000
_GROUP_ROWS, _GROUP_CELLS = 2**16, 2**20


class Output(Protocol):
    def encode(self, kept: Cells, names: list[str], columns: dict[str, Any]) -> Any:
        """The kept columns under these names, and then the others. A worker does this much."""

    def write(self, chunks: Iterator[Any], file: IO[bytes]) -> None: ...


def output_for(out: Path | None) -> Output:
    """By the name's ending. None stands for standard output."""
    suffix = out.suffix.lower() if out else ""
    if out and (other := _OTHER_FORMATS.search(out.name)):
        raise UserError(
            f"thetalab does not write {other[0]} files. End the name in .csv, .csv.gz or .parquet."
        )
    return _Parquet() if suffix in (".parquet", ".pq") else _Csv(suffix == ".gz", is_shown=out is None)


@contextmanager
def all_or_nothing(out: Path | None) -> Iterator[IO[bytes]]:
    """Yield a file whose bytes reach `out`, or standard output, only once the block has succeeded."""
    if out and not (out.is_char_device() or out.is_fifo()):
        with replacing(out) as scratch, scratch.open("wb") as file:
            yield file
        return
    with SpooledTemporaryFile(_HELD_BYTES) as held, ExitStack() as stack:
        yield held
        held.seek(0)
        shutil.copyfileobj(held, stack.enter_context(out.open("wb")) if out else sys.stdout.buffer)


def csv_text(frame: pd.DataFrame) -> str:
    """The frame without its index. Text that would run as a formula gets a leading apostrophe."""
    return _lines([map(_as_text, map(str, frame.columns))]) + _rows(values for _, values in frame.items())


class _Csv:
    def __init__(self, is_compressed: bool, *, is_shown: bool) -> None:
        self._is_compressed, self._is_shown = is_compressed, is_shown
        self._on_terminal = is_shown and sys.stdout.isatty()

    def encode(self, kept: Cells, names: list[str], columns: dict[str, Any]) -> tuple[bytes, bytes]:
        header = _lines([map(_as_text, [*names, *columns])])
        rows = _rows([*map(kept.original, kept.names), *map(pd.Series, columns.values())])
        return self._as_bytes(header), self._as_bytes(rows)

    def write(self, chunks: Iterator[tuple[bytes, bytes]], file: IO[bytes]) -> None:
        with ExitStack() as stack:
            # With no name and no time in it, the same rows give the same bytes.
            target = stack.enter_context(gzip.GzipFile("", "wb", 1, file, 0)) if self._is_compressed else file
            target.writelines(next(chunks))
            target.writelines(rows for _, rows in chunks)

    def _as_bytes(self, text: str) -> bytes:
        if self._is_shown:  # A pipe may end in a terminal too, so it gets no escape code either.
            text = printable(text) if self._on_terminal else text.replace("\x1b", printable("\x1b"))
        return text.encode()


def _rows(columns: Iterable["pd.Series[Any]"]) -> str:
    return _lines(zip(*map(_cells, columns), strict=True))


def _cells(values: "pd.Series[Any]") -> list[Any]:
    cells = values.astype(object).where(values.notna(), "").tolist()
    if values.dtype.kind in "biuf":
        return cells
    return [_as_text(cell) if isinstance(cell, str) else cell for cell in cells]


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    lines: list[str] = []
    # The writer quotes a cell with a carriage return only while its own lines end in one.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join([line[:-2] + "\n" for line in lines])


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA_START.match(cell) and not _HARMLESS.fullmatch(cell) else cell


class _Parquet:
    """A column's type comes from the model or from the input's schema, and never from a chunk's values."""

    def encode(self, kept: Cells, names: list[str], columns: dict[str, Any]) -> Any:
        names = [*names, *columns]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise UserError(
                f"A Parquet file cannot have two columns named {quoted(repeated)}. Leave that out of --keep."
            )
        given = kept.originals or [_text_or_null(kept.as_written(name)) for name in kept.names]
        return pa.table([_in_arrow(values) for values in (*given, *columns.values())], names)

    def write(self, chunks: Iterator[Any], file: IO[bytes]) -> None:
        import pyarrow.parquet

        first = next(chunks)
        size, rows = max(min(_GROUP_ROWS, _GROUP_CELLS // first.num_columns), 1), first.slice(0, 0)
        with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
            for chunk in chain([first], chunks):
                rows = pa.concat_tables([rows, chunk])
                while len(rows) >= size:
                    writer.write_table(rows.slice(0, size).combine_chunks())
                    rows = rows.slice(size)
            if len(rows):
                writer.write_table(rows.combine_chunks())


def _text_or_null(texts: Any) -> Any:
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _in_arrow(values: Any) -> Any:
    """Categories and mixed values become text. Their own dictionaries would differ from chunk to chunk."""
    if isinstance(values, pa.ChunkedArray | pa.Array):
        return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
    series = pd.Series(values)
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype.kind in "biuf":
        series = series.astype(series.cat.categories.dtype)
    if series.dtype.kind in "biufMm" or isinstance(series.dtype, pd.PeriodDtype):
        return pa.array(series)
    return pa.array(series.astype("string")).cast(pa.string())
