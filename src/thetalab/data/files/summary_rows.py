"""Recognising rows that are about the data: footnotes and totals."""

import re

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.numbers import commonest_unit, parse_numbers
from thetalab.data.files.cells import Cells, Column, holds, plain_text, text_of
from thetalab.data.options import option

_TOTAL = re.compile(
    r"(grand |sub-?)?(total[es]?|sum|summe|somme|gesamt|totaal|合计|合計|итого)\b:?", re.IGNORECASE
)
_MEAN = re.compile(r"(mean|average|avg)\b:?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(data )?(sources?|notes?|quelle|fuente) ?:|[*©] ", re.IGNORECASE)
_MOST_FOOTNOTES = 20
_SAMPLE = 200
_COLUMNS_TRIED = 20
_FEWEST_TERMS = 5


def without_footnotes(cells: Cells) -> Cells:
    """Leave out the last rows if each is a lone cell, from one that says so or is prose below a break."""
    tail = cells.between(max(0, len(cells.rows) - _MOST_FOOTNOTES - 1))
    rows = tail.as_rows()
    last_data = max((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), default=len(rows))
    for at in range(last_data + 1, len(rows)):
        text = "".join(rows[at])
        if _FOOTNOTE.match(text) or (tail.rows[at] > tail.rows[at - 1] + 1 and len(text.split()) > 3):
            note = f"Left out {counted(len(rows) - at, 'row')} of footnotes, from {tail.where(at)} on."
            return cells.between(0, at - len(rows)).noting(note)
    return cells


def without_totals(cells: Cells) -> Cells:
    """Leave out a row at either end that is labelled as totals and adds up. Raise if it does one of these."""
    if len(cells.rows) < 3:
        return cells
    first = cells.row(0)
    if _TOTAL.fullmatch(first[0]) and holds(cells.columns[0], first[0]).sum() == 1:
        if not any(_sums_up(column[::-1], True, False) for column in cells.columns[:_COLUMNS_TRIED]):
            raise UserError(
                f"The first row, {cells.where(0)}, looks like totals. Pass over it with "
                f"{option('header_rows', 2)}, or keep it with {option('skip_footer', 0)}."
            )
        cells = cells.between(1).noting(f"Left out {cells.where(0)}, which sums up the others.")
    last = cells.row(len(cells.rows) - 1)
    at, label = next(((at, cell) for at, cell in enumerate(last) if cell), (0, ""))
    is_mean = bool(_MEAN.fullmatch(label))
    labelled = is_mean or bool(_TOTAL.match(label))
    if labelled and holds(cells.columns[at][:-1], label).any():
        return cells  # a category like any other
    sums = sum(_sums_up(column, labelled, is_mean) for column in cells.columns[:_COLUMNS_TRIED])
    where = cells.where(len(cells.rows) - 1)
    if labelled and sums:
        return without_totals(cells.between(0, -1).noting(f"Left out {where}, which sums up the others."))
    if _TOTAL.fullmatch(label) or sums >= (2 if all(last) else 1):
        raise UserError(
            f"The last row, {where}, looks like totals. Leave it out with {option('skip_footer', 1)}, "
            "or keep it with --skip-footer 0."
        )
    return cells


def _sums_up(column: Column, labelled: bool, is_mean: bool) -> bool:
    """Whether the last cell is the sum, or the mean, of those above. With no label it must be so exactly."""
    *above, last = _numbers(column[-_SAMPLE:])
    # A total is no smaller than some of its terms, which spares reading most columns.
    if np.isnan(last) or not (labelled or last > np.nansum(np.abs(above)) * 0.99):
        return False
    terms = _numbers(column[:-1])
    terms = terms[np.isfinite(terms)]
    if np.count_nonzero(terms) < (2 if labelled else _FEWEST_TERMS):
        return False
    return bool(
        np.isclose(last, terms.mean() if is_mean else terms.sum(), 5e-3 if labelled else 1e-6, atol=0)
    )


def _numbers(column: Column) -> Floats:
    texts = plain_text(text_of(column))
    unit = commonest_unit(texts[:3])
    point, comma = parse_numbers(texts, ".", unit), parse_numbers(texts, ",", unit)
    return point if np.isnan(point).sum() <= np.isnan(comma).sum() else comma
