"""Cutting the table out of a file's cells: titles, header, comments, empty rows and footers."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import Expected
from thetalab.data.files.cells import Cells, Distinct, holds, is_empty, matches
from thetalab.data.files.header import find_header, headings_below, is_value, is_word, survey_headings
from thetalab.data.files.summary_rows import without_summaries
from thetalab.data.names import tidy
from thetalab.data.options import ReadOptions, option

_HEAD_ROWS = 100
_HEAD_CELLS = 20_000
_MARKED = r" *(#|```).*"


def cut_table(cells: Cells, options: ReadOptions, expected: Expected | None = None) -> Cells:
    """The data rows, named if there is a header.

    In `expected` rows, the header is the row with the training names, and an empty row among the data counts.
    """
    if cells.names or not cells.from_file:
        return cells
    cells = cells.between(options.skip_rows or 0)
    top = Top.of(cells, options, expected)
    cells.notes.extend(top.notes)
    body = top.body(top.without_comments(cells, expected), options, expected, is_last=True)
    top.refuse_more_header(body, options, expected)
    if options.skip_footer != 0:
        body = without_summaries(body, top.header, options, expected)
    return named(body, top.header, options)


@dataclass(frozen=True)
class Top:
    """What the top of a file says about its table. The methods take all its rows, or any run of them."""

    width: int
    """The cells in a usual row, or 0 for a single column."""
    header: list[str] | None
    first_row: int
    """The number of the first row that may be data."""
    below: list[list[str]]
    longer_header: int
    notes: list[str]

    @classmethod
    def of(cls, cells: Cells, options: ReadOptions, expected: Expected | None) -> Self:
        width = _usual_width(cells)
        cells = cells.without(_comment_rows(cells, width, expected))
        empty = cells.empty_rows()
        filled = np.flatnonzero(~empty)
        if not len(filled):
            raise UserError(
                f"{cells.source} is empty{' after the rows skipped' if options.skip_rows else ''}."
            )
        reach = filled[: min(_HEAD_ROWS, max(20, _HEAD_CELLS // len(cells.columns)))][-1] + 1
        top = cells.between(0, reach).without(empty[:reach])
        head = top.as_rows()
        start, header_rows = find_header(top, head, options, expected.layout if expected else None)
        notes = [f"Passed over {counted(start, 'row')} above the table in {cells.source}."] if start else []
        header = head[start][: top.lengths[start]] if header_rows else None
        rows = cells.rows[filled]
        first = rows[min(start + header_rows, len(rows)) - 1] + 1 if header_rows else rows[start]
        below = head[start + header_rows :]
        longer_header = max(header_rows, 1) + max(headings_below(below), 1)
        return cls(width, header, int(first), below, longer_header, notes)

    def without_comments(self, cells: Cells, expected: Expected | None) -> Cells:
        comments = _comment_rows(cells, self.width, expected)
        # In a single column, any line to predict is a value once the table has begun.
        return cells.without(
            comments & (cells.rows < self.first_row) if expected and not self.width else comments
        )

    def body(self, cells: Cells, options: ReadOptions, expected: Expected | None, *, is_last: bool) -> Cells:
        """Those of these rows that are data or summaries. `is_last` says that they end the file."""
        header, cells = self.header, cells.widened(len(self.header or ()))
        empty = cells.empty_rows()
        filled = np.flatnonzero(~empty)
        first, stop = int(np.searchsorted(cells.rows, self.first_row)), len(empty)
        if options.skip_footer and is_last:
            stop = filled[max(len(filled) - options.skip_footer, 0)]
        body = replace(
            cells.between(first, stop), longer_header=self.longer_header, filled_rows=cells.rows[filled]
        )
        empty = empty[first:stop]
        gone = _spacing_rows(body, empty, header, self.width, is_last=is_last) if expected else empty
        body.note_rows(empty & ~gone, "Kept {} with every cell empty")
        body = body.without(gone)
        if header and len(header) > 1 and options.header_rows is None:
            is_first = bool(len(filled)) and cells.rows[filled[0]] < self.first_row
            gone = _more_of_the_header(body, header, expected, is_first=is_first)
            body.note_rows(gone, "Passed over {} of dashes or of the header again")
            body = body.without(gone)
        return body

    def refuse_more_header(self, body: Cells, options: ReadOptions, expected: Expected | None) -> None:
        below, may_go_on = self.below, self.header and not expected and options.header_rows != 1
        if may_go_on and survey_headings(below) and body.between(0, 1).as_rows() == below[:1]:
            raise UserError(
                f"The first row of data, {body.where(0)}, reads like more of the header: "
                f"{quoted(below[0], 3)}.{body.edge_advice(0)} If it is data, use --header-rows 1."
            )


def named(body: Cells, header: list[str] | None, options: ReadOptions) -> Cells:
    width = len(header) if header else int(np.bincount(body.lengths, minlength=1).argmax())
    if header is None:
        check_lengths(body, width, width, options)
        return body.with_columns(list(range(width)))
    # R's write.table leaves the header one cell short, over a first column of row labels.
    is_short = body.separator != "," and min(len(body.rows), width) > 1 and (body.lengths == width + 1).all()
    if is_short and not is_empty(body.columns[width]) and Distinct.of(body.columns[0]).counts.max() == 1:
        header = ["", *header]
    last_named = max(at for at, name in enumerate(header) if name)
    check_lengths(body, last_named + 1, len(header), options)
    # A column without a name is called what pandas calls it, so that a data frame matches.
    names = [tidy(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    wanted = [at for at, name in enumerate(header) if name or not is_empty(body.columns[at])]
    return replace(body, names=names).with_columns(wanted)


def _usual_width(cells: Cells) -> int:
    if cells.separator is None:
        return 0
    unmarked = ~matches(cells.columns[0], _MARKED)
    return int(np.bincount(cells.lengths[unmarked & (cells.lengths > 1)], minlength=2).argmax())


def _comment_rows(cells: Cells, width: int, expected: Expected | None) -> Mask:
    """Lines that begin with # and are not shaped like the data, and the fences of pasted Markdown."""
    if cells.separator is None:
        return np.zeros(len(cells.rows), dtype=bool)
    marked, spaced = (matches(cells.columns[0], start) for start in (_MARKED, r" *#( .*)?"))
    if not width:
        # In a single column, #ff0000 is a value. So is any line to predict, once the table has begun.
        return np.logical_and.accumulate(spaced) if expected else spaced
    return np.asarray((marked & (cells.lengths == 1)) | (spaced & (cells.lengths != width)))


def _spacing_rows(body: Cells, empty: Mask, header: list[str] | None, width: int, *, is_last: bool) -> Mask:
    """The empty ones among new rows that are not examples with every cell missing."""
    after_data: Mask = np.logical_and.accumulate(empty[::-1])[::-1] & is_last
    if body.separator is None:
        return after_data
    if (max(width, 1) if header is None else sum(map(bool, header))) == 1:
        return np.asarray(after_data & (body.lengths != 1))
    blank_lines: Mask = empty & (body.lengths <= 1)
    # A spreadsheet pads its export with a run of bare separators, where a program writes one row.
    is_padding = np.count_nonzero(after_data & ~blank_lines) > 1 and not empty.all()
    return blank_lines | after_data if is_padding else blank_lines


def _more_of_the_header(body: Cells, header: list[str], expected: Expected | None, *, is_first: bool) -> Mask:
    """A rule under the header, unless its dashes may be values, and the header again in joined files."""
    again = np.ones(len(body.rows), dtype=bool)
    for name, column in zip(header, body.columns, strict=False):
        if again.any():
            again &= holds(column, name)
    if is_first and len(body.rows) > 1 and re.fullmatch(r"[-=:–— ]+", "".join(first := body.row(0))):
        recur = all(holds(column[1:], cell).any() for column, cell in zip(body.columns, first, strict=True))
        again[0] = max(map(len, first)) >= 3 or not (recur or (expected and expected.to_predict))
    return again


def _long_rows(body: Cells, width: int) -> Mask:
    """The rows with cells beyond the table, unless those are all remarks beside aligned numbers."""
    long = ~body.empty_rows(first_column=width)
    long_rows = body.without(~long).as_rows() if body.separator == " " and long.any() else []
    if long_rows and not any(any(map(is_word, row[:width])) or is_value(row[width]) for row in long_rows):
        body.note_rows(long, "Passed over remarks beside {}")
        long[:] = False
    return long


def check_lengths(body: Cells, fewest: int, most: int, options: ReadOptions) -> None:
    """Raise for a row with too many or too few cells, whose values may stand under the wrong names."""
    long = _long_rows(body, most)
    wrong = long if long.any() or options.pad_rows else (body.lengths < fewest) & ~body.empty_rows()
    if not wrong.any():
        return
    at = int(wrong.argmax())
    mends = body.edge_advice(at)
    if long[at]:
        mends += f" Put quotes round a cell that holds the separator, or see {option('separator')}."
    # Padding would make data of a footer or of a row of units.
    elif not (headings_below(body.between(0, 100).as_rows()) if at == 0 else (body.lengths[at:] == 1).all()):
        mends += f" If the cells that it lacks are the last ones, use {option('pad_rows')}."
    if body.separator == " ":
        mends += " Between spaces, a name with a space needs quotes, and an empty cell needs NA."
    found = f"Found {counted(body.lengths[at], 'cell')} in {body.where(at)}"
    raise UserError(f"{found}, where the table has {most if long[at] else fewest}.{mends}")
