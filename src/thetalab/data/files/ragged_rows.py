"""Lines of a text file with a cell too many or too few, whose values may stand under the wrong names."""

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.files.cells import Cells
from thetalab.data.files.header import headings_below, is_value, is_word
from thetalab.data.options import ReadOptions, option

_ROWS_SEEN = 100


def check_long_rows(body: Cells, most: int) -> Cells:
    """Raise for a row with more cells than the table, unless they are a remark beside aligned numbers."""
    long = ~body.empty_rows(first_column=most)
    if body.lengths is None or not long.any():
        return body
    at = int(np.argmax(long))
    rows = body.without(~long).as_rows()
    if body.separator == " " and not any(
        any(map(is_word, row[:most])) or is_value(row[most]) for row in rows
    ):
        return body.noting(f"Passed over remarks beside {counted(len(rows), 'row')}, first {body.where(at)}.")
    mend = _mend_at_an_end(body, at) or f"Or see {option('separator')} and {option('skip_rows')}."
    raise UserError(
        f"Found {body.lengths[at]} cells in {body.where(at)}, where the table has {most}. "
        f"Put quotes round a cell that holds the separator. {mend}"
    )


def refuse_short_rows(body: Cells, fewest: int, options: ReadOptions) -> None:
    if body.lengths is None or options.pad_rows:
        return
    if (short := (body.lengths < fewest) & ~body.empty_rows()).any():
        at = int(np.argmax(short))
        mends = [_mend_at_an_end(body, at)]
        # Padding would make data of a footer or of a row of units.
        if not (mends[0] and (at == 0 or (body.lengths[at:] == 1).all())):
            mends.append(f"If the cells that it lacks are the last ones, use {option('pad_rows')}.")
        if body.separator == " ":
            mends.append("Between spaces, a name with a space needs quotes, and an empty cell needs NA.")
        raise UserError(
            f"Found only {counted(body.lengths[at], 'cell')} in {body.where(at)}, where the table has "
            f"{fewest}. {' '.join(filter(None, mends))}"
        )


def _mend_at_an_end(body: Cells, at: int) -> str:
    if at == 0 and headings_below(body.between(0, _ROWS_SEEN).as_rows()):
        return f"If it belongs to the header, use {option('header_rows', body.longer_header)}."
    if at and (len(body.rows) - at <= 10 or body.between(at).empty_rows(first_column=1).all()):
        return f"If it begins a footer, use {option('skip_footer', body.footer_from(at))}."
    return ""
