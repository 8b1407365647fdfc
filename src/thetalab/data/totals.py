"""Recognising a row of totals below the data."""

import re

import numpy as np

from thetalab.arrays import Floats
from thetalab.data.cells import Cells, Column, plain_text, text_of
from thetalab.data.numbers import commonest_unit, parse_numbers
from thetalab.data.options import option
from thetalab.errors import UserError

_TOTAL = re.compile(
    r"(grand |sub-?)?(total[es]?|sum|summe|somme|gesamt|totaal|合计|合計|итого)\b:?", re.IGNORECASE
)
_MEAN = re.compile(r"(mean|average|avg)\b:?", re.IGNORECASE)
_SAMPLE = 200
_COLUMNS_TRIED = 20
_FEWEST_TERMS = 5


def without_totals(cells: Cells) -> Cells:
    """Leave out a last row that is labelled as totals and adds up. Raise if it does only one of these."""
    if len(cells.rows) < 3:
        return cells
    last = cells.row(len(cells.rows) - 1)
    at, label = next(((at, cell) for at, cell in enumerate(last) if cell), (0, ""))
    is_mean = bool(_MEAN.fullmatch(label))
    labelled = is_mean or bool(_TOTAL.match(label))
    if labelled and label in text_of(cells.columns[at][:-1]).unique().to_pylist():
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
