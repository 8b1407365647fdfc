"""Recognising rows that are about the data: footnotes, totals and subtotals."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.formats import Expected
from thetalab.data.columns.numbers import commonest_unit, parse_numbers
from thetalab.data.files.cells import Cells, Column, Distinct, holds, is_empty, matches, plain_text, text_of
from thetalab.data.files.header import is_word
from thetalab.data.names import name_key
from thetalab.data.options import ReadOptions, option

_TOTAL = r"(?i:(grand |sub-? ?)?(total[es]?|sum|summe|somme|gesamt|totaal|合计|合計|итого):?)"
_ABOUT_TOTAL = rf"{_TOTAL}([ :(].*)?|.* {_TOTAL}"
_MEAN = r"(?i:mean|average|avg):?"
_FOOTNOTE = re.compile(r"(data ?)?(sets?|sources?|notes?|quelle|fuente) ?:|[*©] |---", re.IGNORECASE)
LAST_ROWS = 200
_COLUMNS_TRIED = 20
_ROUNDING = 5e-3


class Figures(NamedTuple):
    """What each row holds in one column. A row of an excerpt also stands for those left out below it."""

    sums: Floats
    """NaN where there is no number."""
    numbers: Floats
    nonzero: Floats
    empty: Floats
    rows: Floats


FiguresOf: TypeAlias = Callable[[Cells, int], Figures]


def _own_figures(cells: Cells, place: int) -> Figures:
    values, empty = _numbers(cells.columns[place]), holds(cells.columns[place], "")
    return Figures(
        values, 1.0 * ~np.isnan(values), 1.0 * (np.abs(values) > 0), 1.0 * empty, np.ones(len(values))
    )


class Runs:
    """The figures of an excerpt's rows. They take one more reading of the table, which few tables need."""

    def __init__(self, excerpt: Cells, pieces: Callable[[], Iterable[Cells]]) -> None:
        self._excerpt, self._pieces = excerpt, pieces

    def figures(self, cells: Cells, place: int) -> Figures:
        found = Figures(*self._totals[place][:, np.searchsorted(self._excerpt.rows, cells.rows)])
        return found._replace(sums=np.where(found.numbers > 0, found.sums, np.nan))

    @cached_property
    def _totals(self) -> Floats:
        rows, width = self._excerpt.rows, min(len(self._excerpt.columns), _COLUMNS_TRIED)
        totals = np.zeros((width, len(Figures._fields), len(rows)))
        for piece in self._pieces():
            runs = np.searchsorted(rows, piece.rows, side="right") - 1
            for place in range(width if len(runs) else 0):
                own = _own_figures(piece.widened(width), place)
                totals[place] += [np.bincount(runs, np.nan_to_num(each), len(rows)) for each in own]
        return totals


def may_be_summaries(cells: Cells) -> Mask:
    return _labelled(cells, f"{_ABOUT_TOTAL}|{_MEAN}")


def without_summaries(
    body: Cells,
    header: list[str] | None,
    options: ReadOptions,
    expected: Expected | None,
    figures: FiguresOf = _own_figures,
) -> Cells:
    footnotes = _footnote_rows(body)
    totals, doubtful = np.zeros((2, len(footnotes)), dtype=bool)
    totals[~footnotes], doubtful[~footnotes] = _total_rows(body.without(footnotes), figures)
    gone = footnotes | totals
    if expected and expected.to_predict:
        gone[gone] = _cannot_be_data(body.without(~gone), header, expected)
        kept = f"Kept {{}} that may be totals or footnotes (see {option('skip_footer')})"
        body.note_rows((footnotes | totals) & ~gone, kept)
    body.note_rows(totals & gone, "Left out {} of totals")
    body.note_rows(footnotes & gone, "Left out {} of footnotes")
    body = body.without(gone)
    if options.skip_footer is None and len(body.rows) > 2 and not (expected and expected.to_predict):
        _refuse_doubtful_totals(body, doubtful[~gone], figures)
    return body


def _cannot_be_data(rows: Cells, header: list[str] | None, expected: Expected) -> list[bool]:
    """Whether each row is a lone line, or has a word where the model needs a number."""
    names = header or (expected.layout.columns if len(rows.columns) >= len(expected.layout.columns) else [])
    valued = [at for at, name in enumerate(names) if name_key(name) in expected.plain_values]
    pairs = zip(rows.as_rows(), rows.lengths, strict=True)
    return [length == 1 or any(is_word(row[at]) for at in valued) for row, length in pairs]


def _footnote_rows(cells: Cells) -> Mask:
    """The last rows if each is a lone cell, from one that says so or is prose below a break."""
    tail = cells.between(max(0, len(cells.rows) - LAST_ROWS))
    rows = tail.as_rows()
    last_data = max((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), default=len(rows))
    for at in range(last_data + 1, len(rows)):
        text = "".join(rows[at])
        if _FOOTNOTE.match(text) or (tail.rows[at] > tail.rows[at - 1] + 1 and len(text.split()) > 3):
            return np.asarray(cells.rows >= tail.rows[at])
    return np.zeros(len(cells.rows), dtype=bool)


def _total_rows(cells: Cells, figures: FiguresOf) -> tuple[Mask, Mask]:
    """The labelled sums and means that cannot be data, and those that add up but are shaped like data."""
    for label in (_ABOUT_TOTAL, _TOTAL):  # Total Recall may stand above a real total.
        labelled = _labelled(cells, label)
        means = _row_of_means(cells, labelled, figures)
        sums, in_full = _sums(cells, labelled, ~labelled & ~means, figures)
        if sums.any() or not labelled.any():
            break
    lacking = _lacking(cells, labelled, figures) if sums.any() else sums
    if not (lacking | in_full)[1:-1][sums[1:-1]].all():
        return means, sums
    # Totals of subtotals are no sums of their neighbours, but lack the same cells.
    return means | sums | (lacking & _labelled(cells, f"(.* )?{_TOTAL}")), np.zeros_like(sums)


def _refuse_doubtful_totals(cells: Cells, sums: Mask, figures: FiguresOf) -> None:
    """Raise for rows that may be totals or data: these `sums`, labelled rows, or a last row that adds up."""
    labelled, last = _labelled(cells, _TOTAL), len(cells.rows) - 1
    if (
        _lacking(cells, labelled, figures)[labelled].all()
        if labelled.sum() > 1
        else labelled[[0, last]].any()
    ):
        sums = sums | labelled
    sums[last] |= sum(_ends_in_its_sum(cells, place, figures) for place in _tried(cells)) > all(
        cells.row(last)
    )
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


def _tried(cells: Cells) -> range:
    return range(min(len(cells.columns), _COLUMNS_TRIED))


def _lacking(cells: Cells, labelled: Mask, figures: FiguresOf) -> Mask:
    """The rows with an empty cell in a column that most rows without a label fill."""
    lacking = np.zeros_like(labelled)
    for own in (figures(cells, place) for place in _tried(cells)):
        lacking |= (own.empty > 0) & (2 * own.empty[~labelled].sum() < own.rows[~labelled].sum())
    return lacking


def _sums(cells: Cells, labelled: Mask, data: Mask, figures: FiguresOf) -> tuple[Mask, Mask]:
    """The labelled rows that add up in a column where most of them do, and those that do in every column."""
    sums, in_full, at = np.zeros_like(labelled), labelled.copy(), np.flatnonzero(labelled)

    def spans(terms: Floats) -> Floats:
        """For each labelled row, the sums of the run of data above it, of the run below it, and of all."""
        runs = np.diff([0, *terms.cumsum()[at], terms.sum()])
        return np.array([runs[:-1], runs[1:], np.full(len(at), terms.sum())])

    for place in _tried(cells) if len(at) else ():
        values, _, nonzero, *_ = figures(cells, place)
        terms = np.where(data, np.nan_to_num(values), 0)
        equal = np.isclose(values[at], spans(terms), _ROUNDING, 0)
        in_full[at] &= equal.any(axis=0) | np.isnan(values[at])
        # A row that equals its one neighbour is no evidence of a sum.
        if (equal & (spans(data * nonzero) > 1)).any(axis=0).mean() > 0.5:
            sums[at] |= equal.any(axis=0)
    return sums, in_full


def _row_of_means(cells: Cells, totals: Mask, figures: FiguresOf) -> Mask:
    """The one row that is labelled as the mean, if it is below the data and all its numbers are means."""
    labelled = _labelled(cells, _MEAN)
    if labelled.sum() != 1 or not totals[labelled.argmax() + 1 :].all() or (labelled | totals).all():
        return np.zeros_like(labelled)
    columns, data = [figures(cells, place) for place in _tried(cells)], ~labelled & ~totals
    numbers = np.ma.masked_invalid([own.sums for own in columns])
    means = numbers[:, data].sum(axis=1) / [max(own.numbers[data].sum(), 1) for own in columns]
    are_means = (abs(numbers[:, labelled.argmax()] - means) <= _ROUNDING * abs(means)).compressed()
    return labelled & bool(are_means.size and are_means.all())


def _ends_in_its_sum(cells: Cells, place: int, figures: FiguresOf) -> bool:
    *above, last = _numbers(cells.columns[place][-LAST_ROWS:])
    # A total is no smaller than some of its terms, which spares reading most columns.
    if not last > np.nansum(np.abs(above)) * 0.99:
        return False
    terms = figures(cells.between(0, -1), place)
    return bool(terms.nonzero.sum() >= 5 and np.isclose(last, np.nansum(terms.sums), 1e-6, 0))


def _numbers(column: Column) -> Floats:
    distinct = Distinct.of(column)
    texts, counts = plain_text(distinct.texts), distinct.counts
    unit = commonest_unit(plain_text(text_of(column[:3])))
    point, comma = parse_numbers(texts, ".", unit), parse_numbers(texts, ",", unit)
    return distinct.spread(point if counts @ np.isnan(point) <= counts @ np.isnan(comma) else comma, np.nan)
