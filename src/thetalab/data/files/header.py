"""Finding the header among a file's first rows."""

import math
import re
from collections import Counter
from itertools import pairwise, takewhile

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.errors import UserError
from thetalab.data.columns.dates import MOMENT
from thetalab.data.columns.formats import Layout
from thetalab.data.columns.numbers import CURRENCY
from thetalab.data.columns.raw_column import MARKS_AMONG_VALUES
from thetalab.data.files.cells import TYPOGRAPHY, Cells
from thetalab.data.names import name_key
from thetalab.data.options import ReadOptions, option

Row = list[str]

_VALUE = re.compile(
    rf"[-+(]?{CURRENCY}? ?-?[.,]?\d[\d.,:'\s]*(e[-+]?\d+)?\s?([%)-]|{CURRENCY})?|{MOMENT}",
    re.IGNORECASE,
)
_MOST_HEADINGS = 4
_UNLIKELY = 0.005
_YEAR = re.compile(r"(19|20)\d\d")


def find_header(top: Cells, rows: list[Row], options: ReadOptions, known: Layout | None) -> tuple[int, int]:
    """How many of a file's first non-empty `rows` lie above the table, and how many its header takes."""
    told = options.header_rows
    if told == 0 or (told and options.skip_rows is not None):
        return 0, told
    if known:
        keys = set(map(name_key, known.columns))
        hits = [len(keys.intersection(map(name_key, row))) for row in rows[:30]]
        if max(hits):
            return hits.index(max(hits)), told or 1
    prose = _lines_of_prose(rows, top.lengths) if top.separator == " " else 0
    adjoin = (np.diff(top.rows) == 1).tolist()  # whether each row lies right above the next
    start, has_header = _table_start(rows[prose:], adjoin[prose:], top.source, is_told=bool(told))
    start = start + prose if options.skip_rows is None else 0
    if not told:
        return start, int(has_header and (known is None or known.header))
    # The header's rows end where the data begins, so they may take in names of groups right above.
    highest = max(prose, start + 1 + headings_below(rows[start + 1 :]) - told)
    are_groups = [sum(map(bool, row)) > 1 and not _is_detail(row) for row in rows]
    while start > highest and adjoin[start - 1] and are_groups[start - 1]:
        start -= 1
    return start, told


def _lines_of_prose(rows: list[Row], lengths: Ints) -> int:
    """Above aligned text, a sentence has more words than the table has columns."""
    longer = np.flatnonzero(lengths[: len(rows) // 2] > np.bincount(lengths).argmax()).tolist()
    prose = max((at + 1 for at in longer if all(map(is_word, rows[at][:2]))), default=0)
    # With no header below it, the long line is a header whose names hold spaces.
    return prose if headings_below(rows[prose:]) else 0


def _table_start(rows: list[Row], adjoin: list[bool], source: str, *, is_told: bool) -> tuple[int, bool]:
    """Where the table begins in these non-empty rows, and whether it begins with a header.

    A header shows by its words standing over columns of numbers or dates. Titles are narrower than it.
    """
    width, valued = max(map(_span, rows[len(rows) // 2 :])), _valued_columns(rows)
    # Over a column of amounts, a date is a name.
    amounts = {at for at in valued if not any(_is_date(row[at]) for row in rows[len(rows) // 2 :])}
    rows = [[f"on {x}" if at in amounts and _is_date(x) else x for at, x in enumerate(row)] for row in rows]
    if not valued:
        start = next(at for at, row in enumerate(rows) if _span(row) >= 0.75 * width)
        return start, not _recurs(rows[start], rows[start + 1 :])
    wide = [at for at, row in enumerate(rows) if _span(row) > width / 2]
    wide = [at for at in wide if not _is_detail(rows[at])] or wide
    first = next((at for at in wide if not _is_heading(rows[at], valued)), len(rows))
    if headings := [at for at in wide if at < first]:
        follows_a_break = [False, *(below and not above for above, below in pairwise(adjoin)), False]
        first = max(headings, key=lambda at: (_span(list(dict.fromkeys(rows[at]))), follows_a_break[at]))
        # One word beside one amount may as well be a row with a slip in it.
        cells = [rows[first][at] for at in valued]
        if sum(map(is_word, cells)) > sum(is_value(cell) and not _YEAR.fullmatch(cell) for cell in cells):
            return first, True
    elif _names_columns_by_number(rows[first], rows[first + 1 :], valued):
        return first, True
    if word := next((rows[first][at] for at in valued if is_word(rows[first][at])), None):
        if is_told:
            return 0, True
        raise UserError(
            f"The first row of {source} has {word!r} among numbers, so it may be a header or data. "
            f"Say which with {option('header_rows', '1 or 0')}."
        )
    # With no header above it, a narrow row is data with missing values unless it reads like a title.
    titles = [at for at in range(first) if is_word(rows[at][0]) and not any(map(is_value, rows[at][2:]))]
    return max(titles, default=-1) + 1, False


def headings_below(rows: list[Row]) -> int:
    """How many of the rows below a header's first go on with it, as units or a survey's questions do."""
    valued = _valued_columns(rows)
    over_values = takewhile(lambda row: _is_heading(row, valued), rows[:_MOST_HEADINGS])
    return max(len(list(over_values)), survey_headings(rows))


def survey_headings(rows: list[Row]) -> int:
    """How many of the first rows hold no number, and in each column of few values a text of their own."""
    below = rows[_MOST_HEADINGS:]
    counters = enumerate(map(Counter, zip(*below, strict=True)))
    repeating = {at: seen for at, seen in counters if len(seen) <= len(below) / 3 and any(seen)}
    chance = math.prod((list(seen.values()).count(1) + 1) / len(below) for seen in repeating.values())

    def is_heading(row: Row) -> bool:
        are_new = all(is_word(row[at]) and row[at] not in seen for at, seen in repeating.items())
        are_questions = any(row[at].endswith(("?", "}")) for at in repeating)
        return are_new and (are_questions or chance < _UNLIKELY) and not any(map(is_value, row))

    first_rows = rows[:_MOST_HEADINGS]
    return len(list(takewhile(lambda row: first_rows.count(row) == 1 and is_heading(row), first_rows)))


def _valued_columns(rows: list[Row]) -> list[int]:
    columns = enumerate(zip(*rows[len(rows) // 2 :], strict=True))
    return [at for at, cells in columns if sum(map(is_value, cells)) > sum(map(is_word, cells))]


def _is_heading(row: Row, valued: list[int]) -> bool:
    return sum(is_word(row[at]) for at in valued) >= max(1, sum(is_value(row[at]) for at in valued))


def _span(row: Row) -> int:
    """The filled cells of a row. The first always counts, because an index has no name."""
    return 1 + sum(map(bool, row[1:]))


def _is_detail(row: Row) -> bool:
    """In a narrow table, a line such as "Exported:,2024-01-31" is as wide as the data."""
    return len(row) > 1 and row[0].endswith(":") and not row[1].endswith(":") and not any(row[2:])


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.translate(TYPOGRAPHY)))


def _is_date(cell: str) -> bool:
    return not cell.isdigit() and bool(re.fullmatch(MOMENT, cell, re.IGNORECASE))


def is_word(cell: str) -> bool:
    return not is_value(cell) and cell.lower() not in MARKS_AMONG_VALUES


def _recurs(first: Row, below: list[Row]) -> bool:
    """Whether a row looks like data: its cells come again, in the columns that repeat themselves."""
    pairs = zip(first, map(set, zip(*below, strict=True)), strict=False)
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
    count, step = len(numbers(first)), steps(first)
    if len(step) != 1 or step == {0}:
        return count >= 8 and is_ordered(first) and not any(map(is_ordered, below))
    are_years = all(_YEAR.fullmatch(first[at]) for at in valued if is_value(first[at]))
    has_name = any(is_word(cell) and all(row[at] != cell for row in below) for at, cell in enumerate(first))
    if step == {1}:
        return are_years or count >= (3 if has_name else 5)
    return count >= (3 if are_years else 5)
