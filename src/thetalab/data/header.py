"""Finding the header among a file's first rows."""

import re
from collections import Counter
from itertools import pairwise

from thetalab.data.dates import DATE
from thetalab.data.gaps import MARKS_AMONG_VALUES
from thetalab.data.numbers import CURRENCY
from thetalab.data.options import option
from thetalab.errors import UserError

Row = list[str]

_VALUE = re.compile(
    rf"[-+−(]?{CURRENCY}? ?-?[.,]?\d[\d.,:'\s]*(e[-+]?\d+)?\s?([%)-]|{CURRENCY})?|({DATE})([t ].*)?",
    re.IGNORECASE,
)


def find_header(rows: list[Row], source: str) -> tuple[int, bool]:
    """Where the table begins in these non-empty rows, and whether it begins with a header.

    A header shows by its words standing over columns of numbers or dates. Titles are narrower than it.
    """
    body = rows[len(rows) // 2 :]
    columns = list(zip(*body, strict=True))
    valued = [
        at for at, cells in enumerate(columns) if sum(map(_is_value, cells)) > sum(map(_is_word, cells))
    ]
    width = max(map(_filled, body))
    wide = [at for at, row in enumerate(rows) if _filled(row) > width / 2]

    def is_heading(row: Row) -> bool:
        return sum(_is_word(row[at]) for at in valued) >= max(1, sum(_is_value(row[at]) for at in valued))

    if not valued:
        start = max(range(min(len(rows) // 2 + 1, 20)), key=lambda at: min(_filled(rows[at]), width))
        start = wide[0] if not rows[wide[0]][0] and _filled(rows[wide[0]]) == width - 1 else start
        return start, not _recurs(rows[start], rows[start + 1 :])
    first_data = next((at for at in wide if not is_heading(rows[at])), len(rows))
    # In a narrow table, a line such as "Exported:,2024-01-31" is as wide as the data.
    while first_data < len(rows) - 1 and (rows[first_data][0].endswith(":") or is_heading(rows[first_data])):
        first_data += 1
    headings = [
        at for at in wide if at < first_data and is_heading(rows[at]) and not rows[at][0].endswith(":")
    ]
    if headings:
        return max(headings, key=lambda at: len(set(rows[at]) - {""})), True
    first = rows[min(first_data, len(rows) - 1)]
    if _counts_columns(first, rows[first_data + 1 :], valued):
        return first_data, True
    if word := next((first[at] for at in valued if _is_word(first[at])), None):
        raise UserError(
            f"The first row of {source} has {word!r} among numbers, so it may be a header or data. "
            f"Say which with {option('header_rows', '1 or 0')}."
        )
    # With no header above it, a narrow row is data with gaps unless it reads like a title.
    titles = [at for at in range(first_data) if not any(_is_value(cell) for cell in rows[at][2:])]
    return (titles[-1] + 1 if titles and _is_word(rows[titles[-1]][0]) else 0), False


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and cell.lower() not in MARKS_AMONG_VALUES


def _recurs(first: Row, below: list[Row]) -> bool:
    """Whether a row of words is data: its cells come again in the columns that repeat themselves."""
    columns = [Counter(cells) for cells in zip(*below, strict=True)]
    again = [
        cell in seen for cell, seen in zip(first, columns, strict=False) if cell and len(seen) < len(below)
    ]
    return sum(again) >= max(1, len(again) / 2)


def _counts_columns(first: Row, below: list[Row], valued: list[int]) -> bool:
    """Whether a row of numbers names the columns: 0, 1, 2, … or 2019, 2020, …, as no row below does."""

    def steps(row: Row) -> set[int]:
        cells = [row[at] for at in valued if not _is_word(row[at]) and row[at]]
        if not all(cell.isdecimal() for cell in cells):
            return set()
        return {int(after) - int(before) for before, after in pairwise(cells)}

    step = steps(first)
    if len(step) != 1 or step == {0} or not below or any(steps(row) == step for row in below):
        return False
    years = all(re.fullmatch(r"(19|20)\d\d", first[at]) for at in valued if _is_value(first[at]))
    from_zero = [cell for cell in first if cell] == [str(number) for number in range(_filled(first))]
    fractions = any("." in cell for row in below for cell in row)
    return len(valued) >= 5 or (years and step == {1}) or (from_zero and fractions)
