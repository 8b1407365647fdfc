"""The separator and the quote mark of a text file, from DuckDB's sniffer."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

_SNIFF = """
    SELECT Delimiter, Quote, Escape FROM sniff_csv($1, buffer_size=$2, max_line_size=$2,
        all_varchar=true, header=false, comment='', ignore_errors=true)
"""
_FIRST_CELLS = re.compile(r"(?:[^,;\t|]*[,;\t|]?){0,100}")
_COMMA_IN_CELL = re.compile(r'(?:^|(?<=[;\t|]))([^,;\t|"]*\d),(?=\d[^,;\t|"]*(?:[;\t|]|$))')
_WORD_OR_DECIMAL = re.compile(r"[^,]+|-?\d+,\d+")
_ALIGNED_NUMBERS = r"\d\.?  +[-+\d]"
_ALIGNED_OR_NUMBER = r"\S  +\S|(^|\s)[-+]?\.?\d[-+\d.eE]*(\s|$)"


@dataclass(frozen=True)
class Dialect:
    separator: str = "\t"  # one space or two stand for any run of at least so many, or a tab
    quote: str = '"'
    escaped: bool = False  # whether a quote inside a cell follows a backslash, instead of being doubled


def find_dialect(sample: list[str]) -> Dialect:
    lines = [line.rstrip("\n") for line in sample if line.strip() and not line.startswith("# ")]
    # Decimal commas and titles mislead the sniffer, so it is not shown them.
    lines = _without_decimal_commas(lines)
    rows = _without_titles(lines)
    dialect = _sniff(rows) if rows else Dialect()
    if dialect.separator != "\t" or not _is_aligned(lines):
        return dialect
    # Unquoted names or cells may hold single spaces, if wider ones stand between them all.
    words = [len(line.split()) for line in lines]
    cells = {len(re.split(r"\s\s+", line.strip())) for line in lines}
    hold_spaces = len(set(words[1:])) > 1 or words[0] > words[-1]
    return Dialect("  " if hold_spaces and len(cells) == 1 < min(cells) else " ")


def _sniff(rows: list[str]) -> Dialect:
    text = "".join(_FIRST_CELLS.findall(row)[0] + "\n" for row in rows)  # it is slow on wide rows
    with TemporaryDirectory() as folder, _database().cursor() as cursor:
        path = Path(folder, "sample.csv")
        size = path.write_bytes(text.encode())
        [(separator, quote, escape)] = cursor.execute(_SNIFF, [str(path), size + 1_000]).fetchall()
    # Apostrophes on different lines are no pair of quotes.
    is_single = quote == "'" and '"' not in text and all(row.count("'") % 2 == 0 for row in rows)
    return Dialect(separator, "'" if is_single else '"', escape == "\\")


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


def _without_decimal_commas(lines: list[str]) -> list[str]:
    """Points in '1,5;2,5', in '1,5 2,5', and in '1,5' under a single name."""
    are_numbers = all(_WORD_OR_DECIMAL.fullmatch(word) for line in lines for word in line.split())
    if lines and are_numbers and (len(lines[-1].split()) > 1 or "," not in lines[0]):
        return [line.replace(",", ".") for line in lines]
    return [_COMMA_IN_CELL.sub(r"\1.", line) if re.search(r"[;\t|]", line) else line for line in lines]


def _without_titles(lines: list[str]) -> list[str]:
    """Only the lines and marks that could belong to a table. A title has other marks, or none."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    rare = [mark for mark in ",;\t|" if sum(mark in line for line in unquoted) <= len(lines) / 3]
    lines = [line.translate(dict.fromkeys(map(ord, rare))) for line in lines]
    return [line for line in lines if re.search(r"[,;\t|]", line)]


def _is_aligned(lines: list[str]) -> bool:
    """Whether this is text aligned with spaces, a format that the sniffer lacks. Cells hold spaces too."""

    def most_have(pattern: str) -> bool:
        return sum(bool(re.search(pattern, line)) for line in lines) >= max(len(lines), 1) / 2

    if most_have("\t"):
        words, tabs = {len(line.split()) for line in lines}, {line.count("\t") for line in lines}
        return len(words) == 1 < len(tabs) or most_have(_ALIGNED_NUMBERS)
    one_name_over_amounts = len(lines) > 1 and len(lines[0].split()) == 1 and lines[1][0].isdigit()
    return most_have(r"\S +\S") and most_have(_ALIGNED_OR_NUMBER) and not one_name_over_amounts
