"""Recognising rows that are about the data: footnotes, totals and subtotals."""

import re
from itertools import islice

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.numbers import commonest_unit, parse_numbers
from thetalab.data.files.cells import Cells, Column, holds, is_empty, matches, plain_text, text_of
from thetalab.data.files.header import is_value, is_word
from thetalab.data.options import option

_TOTAL = r"(?i:(grand |sub-? ?)?(total[es]?|sum|summe|somme|gesamt|totaal|合计|合計|итого):?)"
_WITH_TOTAL = rf"{_TOTAL}([ :(].*)?|.* {_TOTAL}"
_MEAN = r"(?i)(mean|average|avg):?"
_FOOTNOTE = re.compile(r"(data ?)?(sets?|sources?|notes?|quelle|fuente) ?:|[*©] |---", re.IGNORECASE)
_MOST_FOOTNOTES = 100
_SAMPLE = 200
_LABEL_COLUMNS = 3
_COLUMNS_TRIED = 20
_FEWEST_TERMS = 5
_ROUNDING = 5e-3


def footnote_rows(cells: Cells) -> Mask:
    """The last rows if each is a lone cell, from one that says so or is prose below a break."""
    tail = cells.between(max(0, len(cells.rows) - _MOST_FOOTNOTES - 1))
    rows = tail.as_rows()
    last_data = max((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), default=len(rows))
    for at in range(last_data + 1, len(rows)):
        text = "".join(rows[at])
        if _FOOTNOTE.match(text) or (tail.rows[at] > tail.rows[at - 1] + 1 and len(text.split()) > 3):
            return np.asarray(cells.rows >= tail.rows[at])
    return np.zeros(len(cells.rows), dtype=bool)


def total_rows(cells: Cells) -> Mask:
    """The rows that are labelled as totals or as a mean, and are that."""
    labelled = _labelled(cells, _WITH_TOTAL)
    totals = _subtotals(cells, labelled)
    if labelled.any() and _labelled(cells.without(totals), _TOTAL).sum() >= 3:
        return totals  # The others are a category.
    while len(rest := np.flatnonzero(~totals)) >= 3:
        others = cells.without(totals)
        columns = others.columns[:_COLUMNS_TRIED]
        if labelled[rest[0]] and any(_sums_up(column[::-1], labelled=True) for column in columns):
            totals[rest[0]] = True
        elif _ends_in_means(others) or (
            labelled[rest[-1]] and any(_sums_up(column, labelled=True) for column in columns)
        ):
            totals[rest[-1]] = True
        else:
            break
    return totals


def refuse_doubtful_totals(cells: Cells) -> None:
    """Raise for rows that are only labelled as totals, or for a last row that only adds up."""
    if len(cells.rows) < 3:
        return
    labelled, last = _labelled(cells, _TOTAL), len(cells.rows) - 1
    keep = option("skip_footer", 0)
    if labelled.sum() > 1 and any(
        np.array_equal(holds(column, ""), labelled) for column in cells.columns[:_COLUMNS_TRIED]
    ):
        raise UserError(
            f"Found {counted(int(labelled.sum()), 'row')} that look like subtotals but do not add up, first "
            f"{cells.where(int(labelled.argmax()))}. Remove them, or keep them with {keep}."
        )
    if labelled.sum() == 1 and labelled[0]:
        raise UserError(
            f"The first row, {cells.where(0)}, looks like totals. Pass over it with "
            f"{option('header_rows', cells.longer_header)}, or keep it with {keep}."
        )
    sums = sum(_sums_up(column, labelled=False) for column in cells.columns[:_COLUMNS_TRIED])
    if (labelled.sum() == 1 and labelled[last]) or sums >= (2 if all(cells.row(last)) else 1):
        raise UserError(
            f"The last row, {cells.where(last)}, looks like totals. Leave it out with "
            f"{option('skip_footer', cells.footer_from(last))}, or keep it with --skip-footer 0."
        )


def _labelled(cells: Cells, pattern: str) -> Mask:
    labelled = np.zeros(len(cells.rows), dtype=bool)
    for column in islice((column for column in cells.columns if not is_empty(column)), _LABEL_COLUMNS):
        labelled |= matches(text_of(column), pattern)
    return labelled


def _subtotals(cells: Cells, labelled: Mask) -> Mask:
    """The labelled rows, if in some column most are the sum of the rows above or below, up to the next."""
    at, found = np.flatnonzero(labelled), np.zeros(len(labelled), dtype=bool)
    if not 2 <= len(at) <= 2 * len(labelled) / 3:
        return found
    for column in cells.columns[:_COLUMNS_TRIED]:
        values = _numbers(column)
        terms = np.where(labelled, 0, np.nan_to_num(values))
        blocks = np.diff([0, *terms.cumsum()[at], terms.sum()])
        for sums in (blocks[:-1], blocks[1:]):
            add_up = np.isclose(values[at], [sums, np.full(len(at), terms.sum())], _ROUNDING, 0).any(axis=0)
            if np.mean(add_up & (values[at] != 0)) >= 0.6 and np.count_nonzero(terms) > len(at):
                found[at] = add_up  # Total Recall may be a row like any other, but East Total is not.
                return found | _labelled(cells, f"(.* )?{_TOTAL}")
    return found


def _sums_up(column: Column, *, labelled: bool) -> bool:
    """Whether the last cell is the sum of those above. With no label it must be so exactly."""
    *above, last = _numbers(column[-_SAMPLE:])
    # A total is no smaller than some of its terms, which spares reading most columns.
    if np.isnan(last) or not (labelled or last > np.nansum(np.abs(above)) * 0.99):
        return False
    terms = np.nan_to_num(_numbers(column[:-1]))
    fewest_terms, tolerance = (2, _ROUNDING) if labelled else (_FEWEST_TERMS, 1e-6)
    return bool(np.count_nonzero(terms) >= fewest_terms and np.isclose(last, terms.sum(), tolerance, 0))


def _ends_in_means(cells: Cells) -> bool:
    """Whether the last row holds a label such as Average, and otherwise only the means of the rows above."""
    last = cells.row(len(cells.rows) - 1)[:_COLUMNS_TRIED]
    labels = [at for at, cell in enumerate(last) if is_word(cell)]
    if len(labels) != 1 or not re.fullmatch(_MEAN, label := last[labels[0]]):
        return False
    columns = [_numbers(cells.columns[at]) for at, cell in enumerate(last) if is_value(cell)]
    are_means = (
        np.isclose(values[-1] * np.isfinite(values[:-1]).sum(), np.nansum(values[:-1]), _ROUNDING, 0)
        for values in columns
    )
    return bool(columns) and all(are_means) and holds(cells.columns[labels[0]], label).sum() == 1


def _numbers(column: Column) -> Floats:
    texts = plain_text(text_of(column))
    unit = commonest_unit(texts[:3])
    point, comma = parse_numbers(texts, ".", unit), parse_numbers(texts, ",", unit)
    return point if np.isnan(point).sum() <= np.isnan(comma).sum() else comma
