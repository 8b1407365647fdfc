"""Finding the header among a file's first rows."""

import re
from collections import Counter
from itertools import pairwise

from thetalab.base.errors import UserError
from thetalab.data.columns.dates import DATE
from thetalab.data.columns.gaps import MARKS_AMONG_VALUES
from thetalab.data.columns.numbers import CURRENCY
from thetalab.data.files.cells import TYPOGRAPHY
from thetalab.data.options import option

Row = list[str]

_VALUE = re.compile(
    rf"[-+(]?{CURRENCY}? ?-?[.,]?\d[\d.,:'\s]*(e[-+]?\d+)?\s?([%)-]|{CURRENCY})?|({DATE})([t ].*)?",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")


def find_header(rows: list[Row], row_numbers: list[int], source: str) -> tuple[int, bool]:
    """Where the table begins in these non-empty rows, and whether it begins with a header.

    A header shows by its words standing over columns of numbers or dates. Titles are narrower than it.
    """
    body = rows[len(rows) // 2 :]
    width = max(map(_span, body))
    columns = enumerate(zip(*body, strict=True))
    valued = [at for at, cells in columns if sum(map(_is_value, cells)) > sum(map(_is_word, cells))]
    if not valued:
        start = next(at for at, row in enumerate(rows) if _span(row) >= 0.75 * width)
        return start, not _recurs(rows[start], rows[start + 1 :])

    def is_heading(row: Row) -> bool:
        return sum(_is_word(row[at]) for at in valued) >= max(1, sum(_is_value(row[at]) for at in valued))

    def follows_a_break(at: int) -> bool:
        steps = [after - before for before, after in pairwise(row_numbers[max(at - 1, 0) : at + 2])]
        return at > 0 and steps[0] > 1 and steps[-1] == 1

    wide = [at for at, row in enumerate(rows) if _span(row) > width / 2]
    wide = [at for at in wide if not _is_detail(rows[at])] or wide
    first = next((at for at in wide if not is_heading(rows[at])), len(rows))
    if headings := [at for at in wide if at < first]:
        first = max(headings, key=lambda at: (_span(list(dict.fromkeys(rows[at]))), follows_a_break(at)))
        # One word beside one amount may as well be a row with a slip in it.
        cells = [rows[first][at] for at in valued]
        if sum(map(_is_word, cells)) > sum(_is_value(cell) and not _YEAR.fullmatch(cell) for cell in cells):
            return first, True
    elif _names_columns_by_number(rows[first], rows[first + 1 :], valued):
        return first, True
    if word := next((rows[first][at] for at in valued if _is_word(rows[first][at])), None):
        raise UserError(
            f"The first row of {source} has {word!r} among numbers, so it may be a header or data. "
            f"Say which with {option('header_rows', '1 or 0')}."
        )
    # With no header above it, a narrow row is data with gaps unless it reads like a title.
    titles = [at for at in range(first) if _is_word(rows[at][0]) and not any(map(_is_value, rows[at][2:]))]
    return max(titles, default=-1) + 1, False


def _span(row: Row) -> int:
    """The filled cells of a row. The first always counts, because an index has no name."""
    return 1 + sum(map(bool, row[1:]))


def _is_detail(row: Row) -> bool:
    """In a narrow table, a line such as "Exported:,2024-01-31" is as wide as the data."""
    return len(row) > 1 and row[0].endswith(":") and not row[1].endswith(":") and not any(row[2:])


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.translate(TYPOGRAPHY)))


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and cell.lower() not in MARKS_AMONG_VALUES


def _recurs(first: Row, below: list[Row]) -> bool:
    """Whether a row looks like data: its cells come again, in the columns that repeat themselves."""
    columns = [Counter(cells) for cells in zip(*below, strict=True)]
    pairs = zip(first, columns, strict=False)
    again = [cell in seen for cell, seen in pairs if cell and len(seen) < len(below)]
    return sum(again) >= max(1, len(again) / 2)


def _names_columns_by_number(first: Row, below: list[Row], valued: list[int]) -> bool:
    """Whether a row of numbers is a header: 0, 1, 2 or 2019, 2020 or wavelengths, as no row below is."""

    def numbers(row: Row) -> list[float]:
        return [float(row[at]) for at in valued if re.fullmatch(r"\d+(\.\d+)?", row[at])]

    def steps(row: Row) -> set[float]:
        return {round(after - before, 6) for before, after in pairwise(numbers(row))}

    def is_ordered(row: Row) -> bool:
        return len(numbers(row)) > 1 and (min(steps(row)) > 0 or max(steps(row)) < 0)

    if not below or any(len(steps(first)) == 1 and steps(row) == steps(first) for row in below):
        return False
    names = [cell for cell in first if cell]
    if names == [str(number) for number in range(len(names))]:
        return len(names) >= 3 or (len(names) == 2 and any("." in cell for row in below for cell in row))
    if not is_ordered(first):
        return False
    count = len(numbers(first))
    if len(steps(first)) > 1:
        return count >= 8 and not any(map(is_ordered, below))
    are_years = all(_YEAR.fullmatch(first[at]) for at in valued if _is_value(first[at]))
    has_name = any(_is_word(cell) and all(row[at] != cell for row in below) for at, cell in enumerate(first))
    if steps(first) == {1}:
        return are_years or count >= (3 if has_name else 5)
    return count >= (3 if are_years else 5)
