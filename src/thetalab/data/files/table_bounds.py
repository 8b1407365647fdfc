"""Cutting the table out of a file's cells: titles, header, comments, empty rows and footers."""

import re
from dataclasses import replace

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


def cut_table(cells: Cells, options: ReadOptions, expected: Expected | None = None) -> Cells:
    """The data rows, named if there is a header.

    In `expected` rows, the header is the row with the training names, and an empty row among the data counts.
    """
    if cells.names or not cells.from_file:
        return cells
    cells = cells.between(options.skip_rows or 0)
    cells = cells.without(_comment_rows(cells, expected))
    empty = cells.empty_rows()
    filled = np.flatnonzero(~empty)
    if not len(filled):
        raise UserError(f"{cells.source} is empty{' after the rows skipped' if options.skip_rows else ''}.")
    reach = filled[: min(_HEAD_ROWS, max(20, _HEAD_CELLS // len(cells.columns)))][-1] + 1
    top = cells.between(0, reach).without(empty[:reach])
    head = top.as_rows()
    start, header_rows = find_header(top, head, options, expected.layout if expected else None)
    if start:
        cells.notes.append(f"Passed over {counted(start, 'row')} above the table in {cells.source}.")
    header = head[start][: top.lengths[start]] if header_rows else None
    first = filled[min(start + header_rows, len(filled)) - 1] + 1 if header_rows else filled[start]
    stop = filled[max(len(filled) - options.skip_footer, 0)] if options.skip_footer else len(empty)
    below = head[start + header_rows :]
    longer_header = max(header_rows, 1) + max(headings_below(below), 1)
    body = replace(cells.between(first, stop), longer_header=longer_header, filled_rows=cells.rows[filled])
    empty = empty[first:stop]
    gone = _spacing_rows(body, empty, header) if expected else empty
    body.note_rows(empty & ~gone, "Kept {} with every cell empty")
    body = body.without(gone)
    if header and len(header) > 1 and options.header_rows is None:
        gone = _more_of_the_header(body, header, expected)
        body.note_rows(gone, "Passed over {} of dashes or of the header again")
        body = body.without(gone)
    may_go_on = header and not expected and options.header_rows != 1
    if may_go_on and survey_headings(below) and body.between(0, 1).as_rows() == below[:1]:
        raise UserError(
            f"The first row of data, {body.where(0)}, reads like more of the header: {quoted(below[0], 3)}."
            f"{body.edge_advice(0)} If it is data, use --header-rows 1."
        )
    if options.skip_footer != 0:
        body = without_summaries(body, header, options, expected)
    return _named(body, header, options)


def _named(body: Cells, header: list[str] | None, options: ReadOptions) -> Cells:
    width = len(header) if header else int(np.bincount(body.lengths, minlength=1).argmax())
    if header is None:
        _check_lengths(body, width, width, options)
        return body.with_columns(list(range(width)))
    # R's write.table leaves the header one cell short, over a first column of row labels.
    is_short = body.separator != "," and min(len(body.rows), width) > 1 and (body.lengths == width + 1).all()
    if is_short and not is_empty(body.columns[width]) and Distinct.of(body.columns[0]).counts.max() == 1:
        header = ["", *header]
    last_named = max(at for at, name in enumerate(header) if name)
    _check_lengths(body, last_named + 1, len(header), options)
    # A column without a name is called what pandas calls it, so that a data frame matches.
    names = [tidy(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    wanted = [at for at, name in enumerate(header) if name or not is_empty(body.columns[at])]
    return replace(body, names=names).with_columns(wanted)


def _comment_rows(cells: Cells, expected: Expected | None) -> Mask:
    """Lines that begin with # and are not shaped like the data, and the fences of pasted Markdown."""
    if cells.separator is None:
        return np.zeros(len(cells.rows), dtype=bool)
    marked, spaced = (matches(cells.columns[0], start) for start in (r"(#|```).*", r"#( .*)?"))
    width = np.bincount(cells.lengths[~marked & (cells.lengths > 1)], minlength=2).argmax()
    if not width:
        # In a single column, #ff0000 is a value. So is any line to predict, once the table has begun.
        return np.logical_and.accumulate(spaced) if expected else spaced
    return np.asarray((marked & (cells.lengths == 1)) | (spaced & (cells.lengths != width)))


def _spacing_rows(body: Cells, empty: Mask, header: list[str] | None) -> Mask:
    """The empty ones among new rows that are not examples with every cell missing."""
    after_data: Mask = np.logical_and.accumulate(empty[::-1])[::-1]
    if body.separator is None:
        return after_data
    if (len(body.columns) if header is None else sum(map(bool, header))) == 1:
        return np.asarray(after_data & (body.lengths != 1))
    blank_lines: Mask = empty & (body.lengths <= 1)
    # A spreadsheet pads its export with a run of bare separators, where a program writes one row.
    is_padding = np.count_nonzero(after_data & ~blank_lines) > 1 and not empty.all()
    return blank_lines | after_data if is_padding else blank_lines


def _more_of_the_header(body: Cells, header: list[str], expected: Expected | None) -> Mask:
    """A rule under the header, unless its dashes may be values, and the header again in joined files."""
    again = np.ones(len(body.rows), dtype=bool)
    for name, column in zip(header, body.columns, strict=False):
        if again.any():
            again &= holds(column, name)
    if len(body.rows) > 1 and re.fullmatch(r"[-=:–— ]+", "".join(first := body.row(0))):
        recur = all(holds(column[1:], cell).any() for column, cell in zip(body.columns, first, strict=True))
        again[0] = max(map(len, first)) >= 3 or not (recur or (expected and expected.to_predict))
    return again


def _check_lengths(body: Cells, fewest: int, most: int, options: ReadOptions) -> None:
    """Raise for a row with too many or too few cells, whose values may stand under the wrong names."""
    long = ~body.empty_rows(first_column=most)
    long_rows = body.without(~long).as_rows() if body.separator == " " and long.any() else []
    if long_rows and not any(any(map(is_word, row[:most])) or is_value(row[most]) for row in long_rows):
        body.note_rows(long, "Passed over remarks beside {}")
        long[:] = False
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
