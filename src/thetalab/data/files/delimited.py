"""Text files as cells: separated by a character or aligned with spaces, plain or compressed."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.errors import UserError
from thetalab.data.files.cells import Cells, Column, as_mask, joined, matches
from thetalab.data.files.limits import require_within_limits
from thetalab.data.options import SEPARATOR_NAMES, ReadOptions, option

_SAMPLE_LINES = 100
_BLOCK_SIZE = 2_000_000
_STRAY_QUOTE = re.compile(r'(?<![^\t])(?!"(?:[^"\t]|"")*+" *(?:\t|$))"[^\t\n]*')
_UNDECODED = re.compile("[\udc80-\udcff]")
_SEPARATORS = "\t;|,"  # A tie goes to the earlier one, so that 1,5;2,5 is two numbers.
_WORD_OR_DECIMAL = re.compile(r"[^,]+|-?\d+,\d+")
_ALIGNED_OR_NUMBER = r"\S  +\S|(^|\s)[-+]?\.?\d[-+\d.,eE]*(\s|$)"


def read_delimited(path: Path, options: ReadOptions, *, compressed: bool) -> Cells:
    blocks, width, size = [], 0, 0
    for block in delimited_blocks(path, options, compressed=compressed):
        blocks.append(block)
        width, size = max(width, len(block.columns)), size + block.size
        require_within_limits(path.name, int(block.rows[-1]), width, size)
    return joined(blocks)


def delimited_blocks(path: Path, options: ReadOptions, *, compressed: bool) -> Iterator[Cells]:
    """The file's rows, a few megabytes at a time. Each block is as wide as its longest row."""
    csv.field_size_limit(2**30)  # The default refuses a long text.
    try:
        with (gzip.open if compressed else open)(path, "rt", encoding=options.encoding) as file:
            rest = chain([file.readline().removeprefix("\ufeff")], file)
            sample = list(islice(rest, (options.skip_rows or 0) + _SAMPLE_LINES))
            if sample[0].count("\0") > len(sample[0]) / 3:
                raise UnicodeError
            separator, quote, is_escaped = _dialect(sample[options.skip_rows or 0 :])
            if told := options.separator:
                separator = SEPARATOR_NAMES.get(told, told)
            lines = chain(sample, rest)
            unescaped = (line.replace("\\" + quote, 2 * quote) for line in lines) if is_escaped else lines
            yield from _as_cells(path.name, _records(path.name, unescaped, separator, quote), separator)
    except UnicodeError:
        where = _first_undecodable(path, options.encoding, compressed=compressed)
        raise UserError(
            f"{path.name} is not {options.encoding} text{where}. "
            f"Name its encoding with {option('encoding')}: "
            "Excel on Windows writes cp1252 for CSV and utf-16 for Unicode text. "
            "If it is not text at all, save it as CSV, xlsx or Parquet."
        ) from None


def _first_undecodable(path: Path, encoding: str, *, compressed: bool) -> str:
    """Words for the line to look at, which is worth knowing if the lines above it are sound."""
    opener = gzip.open if compressed else open
    with suppress(UnicodeError), opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
        first = next((at for at, line in enumerate(file, 1) if _UNDECODED.search(line)), 0)
        return f" in line {first}" * (first > _SAMPLE_LINES)
    return ""


def _dialect(sample: list[str]) -> tuple[str, str, bool]:
    """The separator, the quote mark, and whether a quote in a cell follows a backslash.

    As a separator, one space or two stand for any run of at least so many, or a tab.
    """
    lines = [line.rstrip("\n") for line in sample if line.strip() and not line.startswith("# ")] or [""]
    # Empty lines set titles and footnotes apart, so a long run of lines between them is the table.
    table = max("".join(sample).split("\n\n"), key=lambda run: run.count("\n")).split("\n")
    voters = table if len(table) > len(lines) / 2 else lines
    is_single = not _share(lines, '"') and _share(lines, r"(^|[,;\t| ])'[^']*'($|[,;\t| ])") > 0.1
    quote = "'" if is_single and all(line.count("'") % 2 == 0 for line in lines) else '"'
    agreement = {separator: _agreement(voters, separator, quote) for separator in _SEPARATORS}
    separator = max(agreement, key=agreement.__getitem__)
    if separator == "\t" or agreement[separator] <= 0.3 or _are_decimals(lines):
        separator = _white_space(lines)
    return separator, quote, bool(_share(lines, r'\\"[^,;\t|"]|\\""($|[,;\t|])'))


def _agreement(lines: list[str], separator: str, quote: str) -> float:
    """The share of rows that this separator splits into the commonest number of cells, past one."""
    widths = Counter(map(len, filter(None, csv.reader(lines, delimiter=separator, quotechar=quote))))
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)


def _are_decimals(lines: list[str]) -> bool:
    """Whether the only commas are those of '1,5 2,5', or of '1,5' under a single name."""
    words = (word for line in lines for word in line.split())
    in_numbers = all(map(_WORD_OR_DECIMAL.fullmatch, words)) and not _share(lines, "[;|]")
    return in_numbers and (len(lines[-1].split()) > 1 or "," not in lines[0])


def _white_space(lines: list[str]) -> str:
    """A tab, which also serves a single column, or the spaces of aligned text."""
    words = [len(line.split()) for line in lines]
    if _share(lines, "\t") >= 0.5:
        uneven_tabs = len(set(words)) == 1 < len({line.count("\t") for line in lines})
        is_aligned = uneven_tabs or _share(lines, r"\d\.?  +[-+\d]") >= 0.5
    else:
        one_name_over_amounts = len(lines) > 1 and words[0] == 1 and lines[1][0].isdigit()
        spaced = min(_share(lines, r"\S +\S"), _share(lines, _ALIGNED_OR_NUMBER))
        is_aligned = spaced >= 0.5 and not one_name_over_amounts
    # Unquoted names or cells may hold single spaces, if wider ones stand between them all.
    cells = {len(re.split(r"\s\s+", line.strip())) for line in lines}
    hold_spaces = (len(set(words[1:])) > 1 or words[0] > words[-1]) and len(cells) == 1 < min(cells)
    return ("  " if hold_spaces else " ") if is_aligned else "\t"


def _share(lines: list[str], pattern: str) -> float:
    return sum(bool(re.search(pattern, line)) for line in lines) / len(lines)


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
        split = None if "\n" in block else _split(block, text, separator, quote)
        if split is None:
            split = pa.array(_parse(source, block, lines, separator, quote, done), pa.list_(pa.string()))
        yield split
        done += len(block)


def _split(block: list[str], text: str, separator: str, quote: str) -> Column | None:
    """What `_parse` would give, or None unless all quotes are pairs around cells with no separator."""
    records = pc.split_pattern(pc.utf8_rtrim(pa.array(block), "\n"), separator)
    if quote not in text:
        return records
    cells = records.values
    with_quotes = cells.filter(as_mask(pc.match_substring(cells, quote)))
    if (
        not matches(with_quotes, f"{quote}[^{quote}]*{quote}").all()
        or pc.any(pc.starts_with(cells, " ")).as_py()
    ):
        return None
    return pa.ListArray.from_arrays(records.offsets, pc.utf8_trim(cells, quote))


def _with_stray_quotes_as_text(lines: Iterator[str]) -> Iterator[str]:
    """Many writers of tab-separated text quote nothing, so a cell may begin with a quote that never closes.

    That is so where a line and the next both have all their tabs. Such a cell is put in proper quotes.
    """
    first = list(islice(lines, _SAMPLE_LINES))
    tabs = mode([line.count("\t") for line in first if "\t" in line] or [0])
    for line, following in pairwise(chain(first, lines, ["\t" * tabs])):
        if '"' in line and line.count("\t") == tabs == following.count("\t") > 0:
            line = _STRAY_QUOTE.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line)
        yield line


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
    records = []
    while (start := reader.line_num) < len(block):
        records.append(next(reader))
        # Spaces are skipped only to find a quote behind them, so that a line reads alike in any block.
        if quote not in (line := block[start]) and (f"{separator} " in line or line[:1] == " "):
            records[-1] = line.rstrip("\n").split(separator)
        # The reader forgives a stray quote, which is harmless until it swallows the lines below.
        if reader.line_num > start + 1:
            try:
                next(csv.reader(block[start : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                raise UserError(
                    f"Line {done + start + 1} of {source} opens a quote ({quote}) that is not closed. "
                    "Close it, or remove it."
                ) from None
    return records


def _as_cells(source: str, blocks: Iterator[Column], separator: str) -> Iterator[Cells]:
    """Turn rows into columns. A row that is too short gets nulls."""
    above = 0
    for block in blocks:
        offsets = np.asarray(block.offsets)
        counts = np.diff(offsets)
        require_within_limits(source, len(block), width := max(int(counts.max()), 1), block.nbytes)
        taken = (block.values.take(pa.array(offsets[:-1] + at, mask=counts <= at)) for at in range(width))
        # The copies lack the spare room that `take` leaves.
        columns = [pa.chunked_array([pa.concat_arrays([cells])]) for cells in taken]
        yield Cells(source, columns, above + 1 + np.arange(len(block)), separator=separator)
        above += len(block)
