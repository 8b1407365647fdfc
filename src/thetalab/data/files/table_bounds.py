"""Cutting the table out of a file's cells: titles, header, comments, empty rows and footers."""

from dataclasses import replace

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import Layout
from thetalab.data.files.cells import Cells, is_empty, text_of
from thetalab.data.files.data_rows import (
    Expected,
    checked_lengths,
    comment_rows,
    header_rows_again,
    spacing_rows,
)
from thetalab.data.files.header import (
    find_header,
    headings_above,
    headings_below,
    headings_over_categories,
    is_word,
)
from thetalab.data.files.summary_rows import without_summaries
from thetalab.data.names import name_key, tidy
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
    cells = cells.without(comment_rows(cells, expected))
    empty = cells.empty_rows()
    filled = np.flatnonzero(~empty)
    if not len(filled):
        raise UserError(f"{cells.source} is empty{' after the rows skipped' if options.skip_rows else ''}.")
    reach = filled[: min(_HEAD_ROWS, max(20, _HEAD_CELLS // len(cells.columns)))][-1] + 1
    top = cells.between(0, reach).without(empty[:reach])
    head = top.as_rows()
    start, header_rows = _locate_header(top, head, options, expected.layout if expected else None)
    if start and not (start == 1 and head[0][0].startswith("sep=")):
        cells = cells.noting(f"Passed over {counted(start, 'row')} above the table in {cells.source}.")
    header = head[start][: top.lengths[start]] if header_rows else None
    first = filled[min(start + header_rows, len(filled)) - 1] + 1 if header_rows else filled[start]
    footer = options.skip_footer or 0
    stop = filled[max(len(filled) - footer, 0)] if footer else len(empty)
    below = head[start + header_rows :]
    cells = replace(cells, longer_header=max(header_rows, 1) + max(headings_below(below), 1), footer=footer)
    body, empty = cells.between(first, stop), empty[first:stop]
    spacing = spacing_rows(body, empty, header) if expected else empty
    body = body.noting_rows(empty & ~spacing, "Kept {} with every cell empty").without(spacing)
    if header and len(header) > 1 and options.header_rows is None:
        again = header_rows_again(body, header, expected)
        body = body.noting_rows(again, "Passed over {} of dashes or of the header again").without(again)
    may_go_on = header and not expected and options.header_rows != 1
    if may_go_on and headings_over_categories(below) and body.between(0, 1).as_rows() == below[:1]:
        raise UserError(
            f"The first row of data, {body.where(0)}, reads like more of the header: {quoted(below[0], 3)}."
            f"{body.edge_advice(0)} If it is data, use --header-rows 1."
        )
    if options.skip_footer != 0:
        body = without_summaries(body, header, options, expected)
    if header is None:
        width = int(np.bincount(body.lengths, minlength=1).argmax())
        return checked_lengths(body, width, width, options).with_columns(list(range(width)))
    return _named(body, header, options)


def _locate_header(
    top: Cells, head: list[list[str]], options: ReadOptions, known: Layout | None
) -> tuple[int, int]:
    """How many of the first non-empty rows lie above the table, and how many its header takes."""
    told, numbers = options.header_rows, top.rows.tolist()
    if told == 0 or (told and options.skip_rows is not None):
        return 0, told
    if known:
        keys = set(map(name_key, known.columns))
        hits = [len(keys.intersection(map(name_key, row))) for row in head[:30]]
        if max(hits):
            return hits.index(max(hits)), told or 1
    prose = _lines_of_prose(top)
    try:
        start, has_header = find_header(head[prose:], numbers[prose:], top.source)
    except UserError:
        if told is None:
            raise
        return 0, told
    start = start + prose if options.skip_rows is None else 0
    above, below = headings_above(head[prose:], numbers[prose:], max(start - prose, 0)), head[start + 1 :]
    if told:  # The header's rows end where the data begins.
        return start - int(np.clip(told - 1 - headings_below(below), 0, above)), told
    if has_header and above and _repeats_a_name(head[start]) and not _repeats_a_name(head[start - above]):
        raise UserError(
            f"The header in {top.where(start)} has a name twice. If the header begins above it, use "
            f"{option('header_rows', above + 1 + headings_below(below))}. Otherwise rename one."
        )
    return start, int(has_header and (known is None or known.header))


def _lines_of_prose(top: Cells) -> int:
    """Above aligned text, a sentence has more words than the table has columns."""
    if top.separator != " ":
        return 0
    longer = top.lengths[: len(top.rows) // 2] > np.bincount(top.lengths).argmax()
    is_prose = [all(map(is_word, top.row(at)[:2])) for at in range(len(longer))]
    sentences = np.flatnonzero(longer & is_prose)
    below = top.between(sentences[-1] + 1 if len(sentences) else 0).as_rows()
    # With no header below it, the long line is a header whose names hold spaces.
    return int(sentences[-1] + 1) if len(sentences) and headings_below(below) else 0


def _repeats_a_name(header: list[str]) -> bool:
    return len(set(filter(None, header))) < sum(map(bool, header))


def _named(body: Cells, header: list[str], options: ReadOptions) -> Cells:
    if _lacks_name_for_row_labels(body, len(header)):
        header = ["", *header]
    last_named = max(at for at, name in enumerate(header) if name)
    body = checked_lengths(body, last_named + 1, len(header), options)
    # A column without a name is called what pandas calls it, so that a data frame matches.
    names = [tidy(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    wanted = [at for at, name in enumerate(header) if name or not is_empty(body.columns[at])]
    return replace(body, names=names).with_columns(wanted)


def _lacks_name_for_row_labels(body: Cells, width: int) -> bool:
    """R's write.table leaves the header one cell short, over a first column of row labels."""
    if body.separator == "," or min(len(body.rows), width) < 2 or (body.lengths != width + 1).any():
        return False
    return not is_empty(body.columns[width]) and len(text_of(body.columns[0]).unique()) == len(body.rows)
