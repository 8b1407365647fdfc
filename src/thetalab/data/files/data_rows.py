"""Which rows of a file are data, and which are comments, spacing or rules, or have the wrong length."""

import re
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.formats import Layout
from thetalab.data.files.cells import Cells, holds, matches
from thetalab.data.files.header import headings_below, is_value, is_word
from thetalab.data.options import ReadOptions, option


@dataclass(frozen=True)
class Expected:
    """What training has shown of a table of new rows."""

    layout: Layout
    to_predict: bool = False  # If so, every row that could be data is kept.
    plain_values: frozenset[str] = frozenset()  # the keys of the columns that hold only numbers


def comment_rows(cells: Cells, expected: Expected | None) -> Mask:
    """Lines that begin with # and are not shaped like the data, and the fences of pasted Markdown."""
    if cells.separator is None:
        return np.zeros(len(cells.rows), dtype=bool)
    marked, spaced = (matches(cells.columns[0], start) for start in (r"(#|```).*", r"#( .*)?"))
    width = np.bincount(cells.lengths[~marked & (cells.lengths > 1)], minlength=2).argmax()
    if not width:
        # In a single column, #ff0000 is a value. So is any line to predict, once the table has begun.
        return np.logical_and.accumulate(spaced) if expected else spaced
    comments: Mask = (marked & (cells.lengths == 1)) | (spaced & (cells.lengths != width))
    return comments


def spacing_rows(body: Cells, empty: Mask, header: list[str] | None) -> Mask:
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


def header_rows_again(body: Cells, header: list[str], expected: Expected | None) -> Mask:
    """A rule under the header, unless its dashes may be values, and the header again in joined files."""
    again = np.ones(len(body.rows), dtype=bool)
    for name, column in zip(header, body.columns, strict=False):
        if again.any():
            again &= holds(column, name)
    if len(body.rows) > 1 and re.fullmatch(r"[-=:–— ]+", "".join(first := body.row(0))):
        recur = all(holds(column[1:], cell).any() for column, cell in zip(body.columns, first, strict=True))
        again[0] = max(map(len, first)) >= 3 or not (recur or (expected and expected.to_predict))
    return again


def checked_lengths(body: Cells, fewest: int, most: int, options: ReadOptions) -> Cells:
    """Raise for a row with too many or too few cells, whose values may stand under the wrong names."""
    long = ~body.empty_rows(first_column=most)
    long_rows = body.without(~long).as_rows() if body.separator == " " and long.any() else []
    if long_rows and not any(any(map(is_word, row[:most])) or is_value(row[most]) for row in long_rows):
        body, long = body.noting_rows(long, "Passed over remarks beside {}"), np.zeros_like(long)
    wrong = long if long.any() or options.pad_rows else (body.lengths < fewest) & ~body.empty_rows()
    if not wrong.any():
        return body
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
