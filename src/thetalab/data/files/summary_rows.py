"""Recognising rows that are about the data: footnotes, totals and subtotals."""

import re
from itertools import islice

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.formats import Expected
from thetalab.data.columns.numbers import commonest_unit, parse_numbers
from thetalab.data.files.cells import Cells, Column, holds, is_empty, matches, plain_text, text_of
from thetalab.data.files.header import is_word
from thetalab.data.names import name_key
from thetalab.data.options import ReadOptions, option

_TOTAL = r"(?i:(grand |sub-? ?)?(total[es]?|sum|summe|somme|gesamt|totaal|合计|合計|итого):?)"
_FOOTNOTE = re.compile(r"(data ?)?(sets?|sources?|notes?|quelle|fuente) ?:|[*©] |---", re.IGNORECASE)
_LAST_ROWS = 200
_COLUMNS_TRIED = 20
_ROUNDING = 5e-3


def without_summaries(
    body: Cells, header: list[str] | None, options: ReadOptions, expected: Expected | None
) -> Cells:
    footnotes = _footnote_rows(body)
    totals, doubtful = np.zeros((2, len(footnotes)), dtype=bool)
    totals[~footnotes], doubtful[~footnotes] = _total_rows(body.without(footnotes))
    gone = footnotes | totals
    if expected and expected.to_predict:
        gone[gone] = _cannot_be_data(body.without(~gone), header, expected)
        kept = f"Kept {{}} that may be totals or footnotes (see {option('skip_footer')})"
        body.note_rows((footnotes | totals) & ~gone, kept)
    body.note_rows(totals & gone, "Left out {} of totals")
    body.note_rows(footnotes & gone, "Left out {} of footnotes")
    body = body.without(gone)
    if options.skip_footer is None and len(body.rows) > 2 and not (expected and expected.to_predict):
        _refuse_doubtful_totals(body, doubtful[~gone])
    return body


def _cannot_be_data(rows: Cells, header: list[str] | None, expected: Expected) -> list[bool]:
    """Whether each row is a lone line, or has a word where the model needs a number."""
    names = header or (expected.layout.columns if len(rows.columns) >= len(expected.layout.columns) else [])
    valued = [at for at, name in enumerate(names) if name_key(name) in expected.plain_values]
    pairs = zip(rows.as_rows(), rows.lengths, strict=True)
    return [length == 1 or any(is_word(row[at]) for at in valued) for row, length in pairs]


def _footnote_rows(cells: Cells) -> Mask:
    """The last rows if each is a lone cell, from one that says so or is prose below a break."""
    tail = cells.between(max(0, len(cells.rows) - _LAST_ROWS))
    rows = tail.as_rows()
    last_data = max((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), default=len(rows))
    for at in range(last_data + 1, len(rows)):
        text = "".join(rows[at])
        if _FOOTNOTE.match(text) or (tail.rows[at] > tail.rows[at - 1] + 1 and len(text.split()) > 3):
            return np.asarray(cells.rows >= tail.rows[at])
    return np.zeros(len(cells.rows), dtype=bool)


def _total_rows(cells: Cells) -> tuple[Mask, Mask]:
    """The labelled sums and means that cannot be data, and those that add up but are shaped like data."""
    for label in (rf"{_TOTAL}([ :(].*)?|.* {_TOTAL}", _TOTAL):  # Total Recall may stand above a real total.
        labelled = _labelled(cells, label)
        means = _row_of_means(cells, labelled)
        sums, in_full = _sums(cells, labelled, ~labelled & ~means)
        if sums.any() or not labelled.any():
            break
    lacking = _lacking(cells, labelled) if sums.any() else sums
    if not (lacking | in_full)[1:-1][sums[1:-1]].all():
        return means, sums
    # Totals of subtotals are no sums of their neighbours, but lack the same cells.
    return means | sums | (lacking & _labelled(cells, f"(.* )?{_TOTAL}")), np.zeros_like(sums)


def _refuse_doubtful_totals(cells: Cells, sums: Mask) -> None:
    """Raise for rows that may be totals or data: these `sums`, labelled rows, or a last row that adds up."""
    labelled, last = _labelled(cells, _TOTAL), len(cells.rows) - 1
    if _lacking(cells, labelled)[labelled].all() if labelled.sum() > 1 else labelled[[0, last]].any():
        sums = sums | labelled
    sums[last] |= sum(map(_ends_in_its_sum, cells.columns[:_COLUMNS_TRIED])) > all(cells.row(last))
    if sums.any():
        at = int(sums.argmax())
        found, mend = f"that {cells.where(at)} looks like totals", cells.edge_advice(at)
        if sums.sum() > 1 or 0 < at < last:
            found = f"{counted(sums.sum(), 'row')} that look like subtotals, first {cells.where(at)}"
            mend = " Remove them."
        raise UserError(f"Found {found}.{mend} If no such row is a total, use {option('skip_footer', 0)}.")


def _labelled(cells: Cells, pattern: str) -> Mask:
    labelled = np.zeros(len(cells.rows), dtype=bool)
    for column in islice((column for column in cells.columns if not is_empty(column)), 3):
        labelled |= matches(text_of(column), pattern)
    return labelled


def _lacking(cells: Cells, labelled: Mask) -> Mask:
    """The rows with an empty cell in a column that most rows without a label fill."""
    empty = np.array([holds(column, "") for column in cells.columns[:_COLUMNS_TRIED]])
    return np.asarray(empty[2 * (empty & ~labelled).sum(axis=1) < (~labelled).sum()].any(axis=0))


def _sums(cells: Cells, labelled: Mask, data: Mask) -> tuple[Mask, Mask]:
    """The labelled rows that add up in a column where most of them do, and those that do in every column."""
    sums, in_full, at = np.zeros_like(labelled), labelled.copy(), np.flatnonzero(labelled)

    def spans(terms: Floats) -> Floats:
        """For each labelled row, the sums of the run of data above it, of the run below it, and of all."""
        runs = np.diff([0, *terms.cumsum()[at], terms.sum()])
        return np.array([runs[:-1], runs[1:], np.full(len(at), terms.sum())])

    for values in map(_numbers, cells.columns[:_COLUMNS_TRIED] if len(at) else []):
        terms = np.where(data, np.nan_to_num(values), 0)
        equal = np.isclose(values[at], spans(terms), _ROUNDING, 0)
        in_full[at] &= equal.any(axis=0) | np.isnan(values[at])
        # A row that equals its one neighbour is no evidence of a sum.
        if (equal & (spans(np.sign(terms) ** 2) > 1)).any(axis=0).mean() > 0.5:
            sums[at] |= equal.any(axis=0)
    return sums, in_full


def _row_of_means(cells: Cells, totals: Mask) -> Mask:
    """The one row that is labelled as the mean, if it is below the data and all its numbers are means."""
    labelled = _labelled(cells, r"(?i)(mean|average|avg):?")
    if labelled.sum() != 1 or not totals[labelled.argmax() + 1 :].all() or (labelled | totals).all():
        return np.zeros_like(labelled)
    numbers = np.ma.masked_invalid([_numbers(column) for column in cells.columns[:_COLUMNS_TRIED]])
    means = numbers[:, ~labelled & ~totals].mean(axis=1)
    are_means = (abs(numbers[:, labelled.argmax()] - means) <= _ROUNDING * abs(means)).compressed()
    return labelled & bool(are_means.size and are_means.all())


def _ends_in_its_sum(column: Column) -> bool:
    *above, last = _numbers(column[-_LAST_ROWS:])
    # A total is no smaller than some of its terms, which spares reading most columns.
    if not last > np.nansum(np.abs(above)) * 0.99:
        return False
    terms = np.nan_to_num(_numbers(column[:-1]))
    return bool(np.count_nonzero(terms) >= 5 and np.isclose(last, terms.sum(), 1e-6, 0))


def _numbers(column: Column) -> Floats:
    texts = plain_text(text_of(column))
    unit = commonest_unit(texts[:3])
    point, comma = parse_numbers(texts, ".", unit), parse_numbers(texts, ",", unit)
    return point if np.isnan(point).sum() <= np.isnan(comma).sum() else comma
