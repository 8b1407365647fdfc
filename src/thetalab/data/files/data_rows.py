"""Which rows of a file are data, and which are comments, spacing, rules or summaries."""

import re
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Mask
from thetalab.base.wording import counted
from thetalab.data.columns.formats import Layout
from thetalab.data.files.cells import Cells, holds, matches
from thetalab.data.files.header import is_word
from thetalab.data.files.summary_rows import footnote_rows, refuse_doubtful_totals, total_rows
from thetalab.data.names import name_key
from thetalab.data.options import ReadOptions, option


@dataclass(frozen=True)
class Expected:
    """What training has shown of a table of new rows."""

    layout: Layout
    to_predict: bool = False  # If so, every row that could be data is kept.
    plain_values: frozenset[str] = frozenset()  # the keys of the columns that hold only numbers


def comment_rows(cells: Cells, expected: Expected | None) -> Mask:
    """Lines that begin with # and are not shaped like the data, and the fences of pasted Markdown."""
    if cells.lengths is None:
        return np.zeros(len(cells.rows), dtype=bool)
    marked, spaced = (matches(cells.columns[0], start) for start in (r"(#|```).*", r"#( .*)?"))
    width = np.bincount(cells.lengths[~marked & (cells.lengths > 1)], minlength=2).argmax()
    if not width:
        # In a single column, #ff0000 is a value. So is any line to predict, once the table has begun.
        return np.logical_and.accumulate(spaced) if expected else spaced
    comments: Mask = (marked & (cells.lengths == 1)) | (spaced & (cells.lengths != width))
    return comments


def without_summaries(
    body: Cells, header: list[str] | None, options: ReadOptions, expected: Expected | None
) -> Cells:
    footnotes = footnote_rows(body)
    totals, doubtful = np.zeros((2, len(footnotes)), dtype=bool)
    totals[~footnotes], doubtful[~footnotes] = total_rows(body.without(footnotes))
    if expected and expected.to_predict:
        kept = footnotes | totals
        kept[kept] = _could_be_data(body.without(~kept), header, expected)
        footnotes, totals = footnotes & ~kept, totals & ~kept
        if kept.any():
            body = body.noting(
                f"Kept {counted(int(kept.sum()), 'row')} that may be totals or footnotes, first "
                f"{body.where(int(kept.argmax()))}. {option('skip_footer')} leaves out the last rows."
            )
    for rows, what in ((totals, "totals"), (footnotes, "footnotes")):
        if rows.any():
            where = body.where(int(rows.argmax()))
            body = body.noting(f"Left out {counted(int(rows.sum()), 'row')} of {what}, first {where}.")
    gone = footnotes | totals
    body = replace(body.without(gone), footer=body.footer + int(np.logical_and.accumulate(gone[::-1]).sum()))
    if options.skip_footer is None and not (expected and expected.to_predict):
        refuse_doubtful_totals(body, doubtful[~gone])
    return body


def _could_be_data(rows: Cells, header: list[str] | None, expected: Expected) -> list[bool]:
    """Whether each row is more than a lone line, and has no word where the model needs a number."""
    names = header or (expected.layout.columns if len(rows.columns) >= len(expected.layout.columns) else [])
    valued = [at for at, name in enumerate(names) if name_key(name) in expected.plain_values]
    lone = np.zeros(len(rows.rows), dtype=bool) if rows.lengths is None else rows.lengths == 1
    pairs = zip(rows.as_rows(), lone, strict=True)
    return [not is_lone and not any(is_word(row[at]) for at in valued) for row, is_lone in pairs]


def without_empty_rows(
    body: Cells, empty: Mask, header: list[str] | None, expected: Expected | None
) -> Cells:
    unwanted = empty if expected is None else _spacing(body, empty, header)
    if (kept := empty & ~unwanted).any():
        where = body.where(int(np.argmax(kept)))
        body = body.noting(f"Kept {counted(int(kept.sum()), 'row')} with every cell empty, first {where}.")
    return body.without(unwanted)


def _spacing(body: Cells, empty: Mask, header: list[str] | None) -> Mask:
    """The empty rows that are not examples with every cell missing."""
    after_data: Mask = np.arange(len(empty)) > np.flatnonzero(~empty).max(initial=-1)
    if body.lengths is None:
        return after_data
    one_column = (len(body.columns) if header is None else sum(map(bool, header))) == 1
    blank_lines: Mask = (after_data & (body.lengths != 1)) if one_column else (empty & (body.lengths <= 1))
    # A spreadsheet pads its export with a run of bare separators, where a program writes one row.
    is_padding = not one_column and np.count_nonzero(after_data & ~blank_lines) > 1 and not empty.all()
    return blank_lines | after_data if is_padding else blank_lines


def without_rule(body: Cells, expected: Expected | None) -> Cells:
    """Dashes under the header are a rule or units that say 'none', unless they may be values."""
    if len(body.rows) < 2 or not re.fullmatch(r"[-=:–— ]+", "".join(first := body.row(0))):
        return body
    recur = all(holds(column[1:], cell).any() for column, cell in zip(body.columns, first, strict=True))
    if max(map(len, first)) < 3 and (recur or (expected and expected.to_predict)):
        return body
    return body.between(1).noting(f"Passed over {body.where(0)}, which holds only dashes.")


def without_repeats(body: Cells, header: list[str]) -> Cells:
    """Files that were joined end to end have their header again."""
    again = np.ones(len(body.rows), dtype=bool)
    for name, column in zip(header, body.columns, strict=True):
        if again.any():
            again &= holds(column, name)
    if not again.any():
        return body
    note = f"Passed over {counted(int(again.sum()), 'row')} of {body.source} where the header comes again."
    return body.without(again).noting(note)
