"""Text files as cells: separated by a character or aligned with spaces, plain or compressed."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.data.cells import Cells, Column
from thetalab.data.limits import require_within_limits
from thetalab.data.options import SEPARATOR_NAMES, ReadOptions, option
from thetalab.errors import UserError

# The comma comes late, because it is also a decimal mark.
_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 100
_BLOCK_SIZE = 4_000_000
_LONGEST_CELL = 2**30


def read_delimited(path: Path, options: ReadOptions, *, compressed: bool) -> Cells:
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with (gzip.open if compressed else open)(path, "rt", encoding=options.encoding) as file:
            lines = chain([file.readline().removeprefix("\ufeff")], file)
            sample = list(islice(lines, (options.skip_rows or 0) + _SAMPLE_LINES))
            if sample[0].count("\0") > len(sample[0]) / 3:
                raise UnicodeError
            separator, quote = _dialect(sample, options)
            return _gather(path.name, _records(path.name, chain(sample, lines), separator, quote), separator)
    except UnicodeError:
        raise UserError(
            f"{path.name} is not {options.encoding} text. Name its encoding with {option('encoding')}: "
            "Excel on Windows writes cp1252 for CSV and utf-16 for Unicode text."
        ) from None


def _dialect(sample: list[str], options: ReadOptions) -> tuple[str, str]:
    """The separator and the quote mark."""
    lines = [line for line in sample[options.skip_rows or 0 :] if line.strip() and not line.startswith("# ")]
    text = "".join(lines)
    single_quoted = '"' not in text and re.search(r"(^|[,;\t|]) *'[^'\n]*' *([,;\t|]|$)", text, re.MULTILINE)
    quote = "'" if single_quoted else '"'
    if options.separator:
        return SEPARATOR_NAMES.get(options.separator, options.separator), quote
    if told := re.match(r"sep=(.)", text):
        return told[1], quote

    def agreement(separator: str) -> float:
        """The share of rows that the separator cuts into equally many cells."""
        spaced = map(_single_spaced, lines) if separator == " " else lines
        rows = list(csv.reader(spaced, delimiter=separator, quotechar=quote, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0) / max(len(rows), 1)

    best = max(_SEPARATORS, key=agreement)
    if best == "," and _is_one_column_with_commas(lines):
        return "\t", quote
    # Spaces also occur inside cells, so they separate only where numbers stand between them.
    spaced_numbers = len(re.findall(r"(?m)(?:^| )[-+]?[\d.,]*\d[\d.eE+-]*(?: |$)", text)) >= len(lines) / 2
    if agreement(best) < 0.3:
        aligned = spaced_numbers or text.count("  ") >= len(lines)
        return (" " if aligned and agreement(" ") > 0.5 else "\t"), quote
    rival = best == "\t" or (best == "," and not re.search(r"\D,|,\D", text))
    if rival and len(re.findall(r"\d\.?  +[-+\d]", text)) >= len(lines) / 2 and agreement(" ") > 0.5:
        return " ", quote
    return (" " if best == "," and rival and agreement(" ") > agreement(",") else best), quote


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """Whether one name stands over numbers such as 12,5."""
    named = len(lines) > 1 and not re.search(r"[,;\t|]|^[-\d\s]+$", lines[0])
    return named and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in lines[1:])


def _single_spaced(line: str) -> str:
    return " ".join(line.split()) + "\n"


def _records(source: str, lines: Iterator[str], separator: str, quote: str) -> Iterator[Column]:
    """Yield the file block by block, as Arrow lists of cells."""
    if separator == " ":
        lines = map(_single_spaced, lines)
    done, block_lines = 0, _SAMPLE_LINES
    while block := list(islice(lines, block_lines)):
        text = "".join(block)
        block_lines = max(1, _BLOCK_SIZE * len(block) // max(len(text), len(block) * 20))
        if quote in text:
            records = _unquote(source, block, lines, separator, quote, done)
            yield pa.array(records, pa.list_(pa.string()))
        else:
            yield pc.split_pattern(pc.utf8_rtrim(pa.array(block), "\n"), separator)
        done += len(block)


def _unquote(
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
    lengths = []
    rows = size = 0
    for block in blocks:
        offsets = np.asarray(block.offsets)
        counts = np.diff(offsets)
        size += block.nbytes
        require_within_limits(source, rows + len(block), max(len(columns), int(counts.max())), size)
        columns += [[pa.nulls(rows, pa.string())] for _ in range(counts.max() - len(columns))]
        for position, chunks in enumerate(columns):
            chunks.append(block.values.take(pa.array(offsets[:-1] + position, mask=counts <= position)))
        lengths.append(counts)
        rows += len(block)
    return Cells(
        source,
        [pa.chunked_array(chunks) for chunks in columns],
        np.arange(1, rows + 1),
        separator=separator,
        lengths=np.concatenate(lengths),
    )
