"""Recognising a row of totals below the data."""

import re

import numpy as np

from thetalab.data.cells import Cells, text_of
from thetalab.data.numbers import commonest_unit, parse_numbers, plain_text
from thetalab.data.options import option
from thetalab.errors import UserError

_LABEL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|totale|totaal|somme)\b.{0,20}|合计|合計|итого", re.I
)
_MEAN_LABEL = re.compile(r"(mean|average|avg)\W?", re.I)
_SAMPLE = 200
_FEWEST_ROWS = 5


def without_totals(cells: Cells) -> Cells:
    """Leave out a last row that is labelled as totals and adds up. Raise if it does only one of these."""
    if len(cells.rows) < 3:
        return cells
    last = cells.row(len(cells.rows) - 1)
    at, label = next(((at, cell) for at, cell in enumerate(last) if cell), (0, ""))
    is_mean = bool(_MEAN_LABEL.fullmatch(label))
    labelled = is_mean or bool(_LABEL.fullmatch(label))
    if labelled and label in text_of(cells.columns[at][:-1]).unique().to_pylist():
        return cells  # a category like any other
    sums = _columns_summed(cells, labelled=labelled, mean=is_mean)
    where = cells.where(len(cells.rows) - 1)
    if labelled and sums:
        return without_totals(cells.between(0, -1).noting(f"Left out {where}, which sums up the others."))
    unlabelled_totals = len(cells.rows) > _FEWEST_ROWS and sums >= (2 if all(last) else 1)
    if unlabelled_totals or (labelled and not is_mean):
        raise UserError(
            f"The last row, {where}, looks like totals. Leave it out with {option('skip_footer', 1)}, "
            "or keep it with --skip-footer 0."
        )
    return cells


def _columns_summed(cells: Cells, *, labelled: bool, mean: bool) -> int:
    """In how many columns the last cell is the sum, or the mean, of those above."""
    found = 0
    for column in cells.columns[:50]:
        # A total is at least as large as any sample of its terms, which spares reading most columns.
        sample, last = _numbers(column[:-1][:_SAMPLE]), _numbers(column[-1:])[0]
        if np.isnan(last) or not (labelled or abs(last) > np.nanmax(np.abs(sample), initial=0)):
            continue
        terms = _numbers(column[:-1])
        terms = terms[np.isfinite(terms)]
        if np.count_nonzero(terms) >= (2 if labelled else _FEWEST_ROWS):
            expected = terms.mean() if mean else terms.sum()
            found += bool(np.isclose(last, expected, rtol=5e-3 if labelled else 1e-6, atol=0))
    return found


def _numbers(column: object) -> np.ndarray:
    texts = plain_text(text_of(column))
    unit = commonest_unit(texts[:3])
    point = parse_numbers(texts, ".", unit)
    return (
        np.where(np.isnan(point), parse_numbers(texts, ",", unit), point) if np.isnan(point).any() else point
    )
