"""Cutting the table out of a file's cells: titles, header, comments, empty rows and footers."""

import re
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.formats import Layout
from thetalab.data.files.cells import Cells, holds, is_empty, matches, text_of
from thetalab.data.files.header import find_header
from thetalab.data.files.summary_rows import without_footnotes, without_totals
from thetalab.data.names import name_key, tidy
from thetalab.data.options import ReadOptions, option

_HEAD_ROWS = 100
_HEAD_CELLS = 20_000


def cut_table(cells: Cells, options: ReadOptions, expected: Layout | None = None) -> Cells:
    """The data rows, named if there is a header.

    `expected` is the training file's layout when the rows are to be predicted. The header is then the row
    with its names, and an empty row among the data counts.
    """
    if cells.names or not cells.from_file:
        return cells
    cells = cells.between(options.skip_rows or 0)
    cells = cells.without(_comments(cells))
    empty = cells.empty_rows()
    filled = np.flatnonzero(~empty)
    if not len(filled):
        raise UserError(f"{cells.source} is empty{' after the rows skipped' if options.skip_rows else ''}.")
    start, header_rows = _locate(cells, empty, options, expected)
    if start and not (start == 1 and cells.row(filled[0])[0].startswith("sep=")):
        cells = cells.noting(f"Passed over {counted(start, 'row')} above the table in {cells.source}.")
    header = cells.row(filled[start]) if header_rows else None
    first = filled[min(start + header_rows, len(filled)) - 1] + 1 if header_rows else filled[start]
    footer = options.skip_footer or 0
    stop = filled[max(len(filled) - footer, 0)] if footer else len(empty)
    body, empty = cells.between(first, stop), empty[first:stop]
    unwanted = empty if expected is None else _spacing(body, empty, header)
    if (kept := empty & ~unwanted).any():
        where = body.where(int(np.argmax(kept)))
        body = body.noting(f"Kept {counted(int(kept.sum()), 'row')} with every cell empty, first {where}.")
    body = body.without(unwanted)
    if header and len(header) > 1 and options.header_rows is None:
        body = _without_repeats(_without_rule(body), header)
    if options.skip_footer is None:
        body = without_totals(without_footnotes(body))
    header_length = cells.lengths[filled[start]] if cells.lengths is not None else len(cells.columns)
    return _named(body, header, int(header_length), options)


def _comments(cells: Cells) -> Mask:
    """Lines that begin with # and are not shaped like the data, and the fences of pasted Markdown."""
    if cells.lengths is None:
        return np.zeros(len(cells.rows), dtype=bool)
    marked, spaced = (matches(cells.columns[0], start) for start in (r"(#|```).*", r"#( .*)?"))
    width = np.bincount(cells.lengths[~marked & (cells.lengths > 1)], minlength=2).argmax()
    if not width:
        return spaced  # in a single column, #ff0000 is a value
    comments: Mask = (marked & (cells.lengths == 1)) | (spaced & (cells.lengths != width))
    return comments


def _locate(cells: Cells, empty: Mask, options: ReadOptions, expected: Layout | None) -> tuple[int, int]:
    """How many non-empty rows lie above the table, and how many its header takes."""
    count = min(_HEAD_ROWS, max(20, _HEAD_CELLS // len(cells.columns)))
    reach = np.flatnonzero(~empty)[:count][-1] + 1
    top = cells.between(0, reach).without(empty[:reach])
    head = top.as_rows()
    told = options.header_rows
    if told == 0 or (told and options.skip_rows is not None):
        return 0, told
    if expected:
        keys = set(map(name_key, expected.columns))
        hits = [len(keys.intersection(map(name_key, row))) for row in head[:30]]
        if max(hits):
            return hits.index(max(hits)), told or 1
    try:
        start, has_header = find_header(head, top.rows.tolist(), cells.source)
    except UserError:
        if told is None:
            raise
        return 0, told
    if told is None and expected and not expected.header:
        has_header = False
    return (start if options.skip_rows is None else 0), told or int(has_header)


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


def _without_rule(body: Cells) -> Cells:
    """Dashes right under the header are a rule, or units that say 'none'."""
    if len(body.rows) > 1 and re.fullmatch(r"[-=:–— ]+", "".join(body.row(0))):
        return body.between(1).noting(f"Passed over {body.where(0)}, which holds only dashes.")
    return body


def _without_repeats(body: Cells, header: list[str]) -> Cells:
    """Files that were joined end to end have their header again."""
    again = np.ones(len(body.rows), dtype=bool)
    for name, column in zip(header, body.columns, strict=True):
        if again.any():
            again &= holds(column, name)
    if not again.any():
        return body
    note = f"Passed over {counted(int(again.sum()), 'row')} of {body.source} where the header comes again."
    return body.without(again).noting(note)


def _named(body: Cells, header: list[str] | None, header_length: int, options: ReadOptions) -> Cells:
    if header is None:
        width = (
            len(body.columns)
            if body.lengths is None
            else int(np.bincount(body.lengths, minlength=1).argmax())
        )
        _refuse_ragged(body, width, width, options)
        return body.with_columns(list(range(width)))
    header = header[:header_length]
    if _lacks_name_for_row_labels(body, header_length):
        header = ["", *header]
    last_named = max(at for at, name in enumerate(header) if name)
    _refuse_ragged(body, last_named + 1, len(header), options)
    # A column without a name is called what pandas calls it, so that a data frame matches.
    names = [tidy(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    wanted = [at for at, name in enumerate(header) if name or not is_empty(body.columns[at])]
    return replace(body, names=names).with_columns(wanted)


def _lacks_name_for_row_labels(body: Cells, header_length: int) -> bool:
    """R's write.table leaves the header one cell short, over a first column of row labels."""
    if (
        body.lengths is None
        or min(len(body.rows), header_length) < 2
        or (body.lengths != header_length + 1).any()
    ):
        return False
    labels = text_of(body.columns[0])
    return (
        body.separator != ","
        and not is_empty(body.columns[header_length])
        and len(labels.unique()) == len(labels)
    )


def _refuse_ragged(body: Cells, fewest: int, most: int, options: ReadOptions) -> None:
    """A row with a cell too many or too few may have its values under the wrong names."""
    if body.lengths is None:
        return
    if (long := ~body.empty_rows(first_column=most)).any():
        at = int(np.argmax(long))
        raise UserError(
            f"Found {body.lengths[at]} cells in {body.where(at)}, where the table has {most}. Put quotes "
            f"round a cell that holds the separator, or see {option('separator')} and {option('skip_rows')}."
        )
    if not options.pad_rows and (short := (body.lengths < fewest) & ~body.empty_rows()).any():
        at = int(np.argmax(short))
        below = len(body.rows) - at
        footer = f" If it begins a footer, use {option('skip_footer', below)}." if below <= 10 else ""
        spaces = " Between spaces, a name with a space needs quotes, and an empty cell needs NA."
        raise UserError(
            f"Found only {counted(body.lengths[at], 'cell')} in {body.where(at)}, where the table has "
            f"{fewest}. If the cells that it lacks are the last ones, use {option('pad_rows')}.{footer}"
            + spaces
            * (body.separator == " ")
        )
