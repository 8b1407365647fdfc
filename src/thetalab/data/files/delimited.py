"""Text files as cells: separated by a character or aligned with spaces, plain or compressed."""

import csv
import gzip
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.errors import UserError
from thetalab.data.files.cells import Cells, Column
from thetalab.data.files.dialect import find_dialect
from thetalab.data.files.limits import require_within_limits
from thetalab.data.options import SEPARATOR_NAMES, ReadOptions, option

_SAMPLE_LINES = 100
_BLOCK_SIZE = 4_000_000
_LONGEST_CELL = 2**30
_STRAY_QUOTE = re.compile(r'(?<![^\t])(?!"(?:[^"\t]|"")*+" *(?:\t|$))"[^\t\n]*')


def read_delimited(path: Path, options: ReadOptions, *, compressed: bool) -> Cells:
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with (gzip.open if compressed else open)(path, "rt", encoding=options.encoding) as file:
            rest = chain([file.readline().removeprefix("\ufeff")], file)
            sample = list(islice(rest, (options.skip_rows or 0) + _SAMPLE_LINES))
            if sample[0].count("\0") > len(sample[0]) / 3:
                raise UnicodeError
            separator, quote, is_escaped = find_dialect(sample[options.skip_rows or 0 :])
            if told := options.separator:
                separator = SEPARATOR_NAMES.get(told, told)
            lines = chain(sample, rest)
            unescaped = (line.replace("\\" + quote, 2 * quote) for line in lines) if is_escaped else lines
            return _gather(path.name, _records(path.name, unescaped, separator, quote), separator)
    except UnicodeError:
        raise UserError(
            f"{path.name} is not {options.encoding} text. Name its encoding with {option('encoding')}: "
            "Excel on Windows writes cp1252 for CSV and utf-16 for Unicode text. "
            "If it is not text at all, save it as CSV, xlsx or Parquet."
        ) from None


def _records(source: str, lines: Iterator[str], separator: str, quote: str) -> Iterator[Column]:
    """Yield the file block by block, as Arrow lists of cells. A blank line has none.

    Arrow splits plain lines several times faster than the csv module, which takes all the others.
    """
    if separator == "\t":
        lines = _with_stray_quotes_as_text(lines)
    elif separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    elif separator == "  ":
        lines, separator = (re.sub(r"\s\s+", "\t", line.strip()) + "\n" for line in lines), "\t"
    done, block_lines = 0, _SAMPLE_LINES
    while block := list(islice(lines, block_lines)):
        text = "".join(block)
        block_lines = max(1, _BLOCK_SIZE * len(block) // max(len(text), len(block) * 20))
        if quote in text or "\n" in block:
            records = _parse(source, block, lines, separator, quote, done)
            yield pa.array(records, pa.list_(pa.string()))
        else:
            yield pc.split_pattern(pc.utf8_rtrim(pa.array(block), "\n"), separator)
        done += len(block)


def _with_stray_quotes_as_text(lines: Iterator[str]) -> Iterator[str]:
    """Many writers of tab-separated text quote nothing, so a cell may begin with a quote that never closes.

    That is so where a line and the next both have all their tabs. Such a cell is put in proper quotes.
    """
    first = list(islice(lines, _SAMPLE_LINES))
    tabs = mode([line.count("\t") for line in first if "\t" in line] or [0])
    for line, following in pairwise(chain(first, lines, ["\t" * tabs])):
        is_whole = '"' in line and line.count("\t") == tabs == following.count("\t") > 0
        yield (
            _STRAY_QUOTE.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line) if is_whole else line
        )


def _parse(
    source: str, block: list[str], rest: Iterator[str], separator: str, quote: str, done: int
) -> list[list[str]]:
    """The records that begin in `block`, which grows if the last one runs on into `rest`."""

    def feed() -> Iterator[str]:
        yield from block
        for line in rest:
            block.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=separator, quotechar=quote, skipinitialspace=True)
    records, ends = [], [0]
    while reader.line_num < len(block):
        records.append(next(reader))
        ends.append(reader.line_num)
    # The reader forgives a stray quote, which is harmless until it swallows the lines below.
    for start, end in pairwise(ends):
        if end - start > 1:
            try:
                next(csv.reader(block[start:end], reader.dialect, strict=True))
            except csv.Error:
                raise UserError(
                    f"Line {done + start + 1} of {source} opens a quote ({quote}) that is not closed. "
                    "Close it, or remove it."
                ) from None
    return records


def _gather(source: str, blocks: Iterator[Column], separator: str) -> Cells:
    """Turn rows into columns. A row that is too short gets nulls."""
    columns: list[list[Column]] = []
    rows = size = 0
    for block in blocks:
        offsets = np.asarray(block.offsets)
        counts = np.diff(offsets)
        size += block.nbytes
        require_within_limits(source, rows + len(block), max(len(columns), int(counts.max())), size)
        columns += [[pa.nulls(rows, pa.string())] for _ in range(counts.max() - len(columns))]
        for position, chunks in enumerate(columns):
            cells = block.values.take(pa.array(offsets[:-1] + position, mask=counts <= position))
            chunks.append(pa.concat_arrays([cells]))  # a copy, without the spare room that `take` leaves
        rows += len(block)
    return Cells(source, list(map(pa.chunked_array, columns)), np.arange(1, rows + 1), separator=separator)
