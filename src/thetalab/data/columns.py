"""Giving one column its type: numbers, dates, times of day, or else categories."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.arrays import Floats, Mask
from thetalab.data.categories import as_categories, known_spellings, merged_spellings
from thetalab.data.cells import Cells, Distinct, as_mask, matches, text_of
from thetalab.data.dates import NO_MOMENT, Moments, customary_orders, parse_dates, parse_times
from thetalab.data.formats import ColumnFormat
from thetalab.data.gaps import Gaps
from thetalab.data.names import counted, quoted, words
from thetalab.data.numbers import CURRENCY, commonest_unit, parse_numbers, plain_text
from thetalab.data.options import DateOrder, DecimalMark, Kind, ReadOptions, option
from thetalab.data.strays import are_strays
from thetalab.errors import UserError

_MOST_SPELLINGS = 1_000
_MOSTLY_DATES = 0.6
_SAMPLE = 200


@dataclass(frozen=True)
class Typed:
    values: Any  # an array of floats or of moments, or a pandas Categorical
    format: ColumnFormat
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Habits:
    """How the table's unambiguous columns are written."""

    decimal: DecimalMark | None
    date_order: DateOrder | None


class Undecided(Exception):
    """The column has two readings, and must wait for the table's habits."""


@dataclass(frozen=True)
class ColumnReader:
    """Reads a column in its `known` format from training, or else in the format that its cells show."""

    cells: Cells
    name: str
    options: ReadOptions
    declared: Kind | None = None
    known: ColumnFormat | None = None
    habits: Habits | None = None

    @property
    def gaps(self) -> Gaps:
        return Gaps(self.options.missing, self.options.not_missing)

    @property
    def storage(self) -> str | None:
        """The storage that the column must have, if that is settled."""
        if self.known:
            return self.known.storage
        return self.declared and {"numeric": "number", "date": "date"}.get(self.declared, "text")

    def read(self) -> Typed:
        if self.storage in (None, "number") and (plain := self._plain_numbers()):
            return plain
        texts = Distinct.of(self.cells.column(self.name))
        texts = texts.without(self.gaps.among_words(texts.texts))
        if self.storage == "text":
            return self._categories(texts)
        values = texts.without(self.gaps.among_values(texts.texts))
        if self.storage is None and len(texts.texts) and not len(values.texts):
            return self._categories(texts)
        if self.storage is None and self._is_named_as_date():
            return self._dates(values) or self._numbers(values) or self._categories(texts)
        return self._numbers(values) or self._dates(values) or self._categories(texts)

    def _plain_numbers(self) -> Typed | None:
        """The quick way, for the usual column that Arrow can cast and that has only one reading."""
        column = self.cells.column(self.name)
        if self.storage is None and (pa.types.is_boolean(column.type) or self._is_named_as_date()):
            return None
        sample = text_of(column[:_SAMPLE])
        if not matches(sample, r"[-+.\deE]*|NA|NaN|nan|\?|True|False").all():
            return None
        if is_text := pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = text_of(column)
            column = pc.if_else(pa.array(self.gaps.among_words(column)), None, column)
        try:
            values = np.asarray(column.cast(pa.float64(), safe=False))
        except pa.ArrowInvalid:
            return None
        values = self._without_sentinels(values)
        fractional = bool((np.abs(values - np.trunc(values)) > 0).any())
        has_points = fractional or (is_text and pc.any(pc.match_substring(column, ".")).as_py())
        if is_text and not has_points and self.storage is None and matches(column, r"0\d+").any():
            return None
        maybe_thousands = r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})|\D*"
        if self.cells.separator and has_points and matches(sample, maybe_thousands).all():
            return None
        return Typed(values, ColumnFormat("number", self.declared, "." if fractional else None))

    def _numbers(self, distinct: Distinct) -> Typed | None:
        if self.storage not in (None, "number"):
            return None
        texts = plain_text(distinct.texts)
        if self.storage is None and matches(texts, r"0\d+").any() and matches(texts, r"\d+").all():
            return None  # leading zeros mark a code, such as a postcode
        unit = self._unit(texts)
        decimal, values = self._by_decimal_mark(texts, unit, distinct)
        if unit and not self.known and not re.fullmatch(CURRENCY, unit):
            # Beside 5K or 12%, a bare number may be on another scale.
            values[~as_mask(pc.match_substring(texts, unit)) & (values != 0)] = np.nan
        unread = np.isnan(values)
        if self.storage is None and unread.any():
            if unread.all() or not are_strays(distinct, values, unread):
                return None
            if unit and self._dates(distinct):
                return None
        notes = self._refuse_unread(distinct, unread, "number")
        grouped = bool(decimal) and bool(matches(texts, r".*,.*" if decimal == "." else r".*\..*").any())
        values = self._without_sentinels(distinct.spread(values, np.nan))
        return Typed(values, ColumnFormat("number", self.declared, decimal, grouped, unit), notes)

    def _unit(self, texts: Any) -> str:
        unit = commonest_unit(texts)
        if self.known and (self.known.unit or not re.fullmatch(CURRENCY, unit)):
            return self.known.unit
        return unit

    def _by_decimal_mark(
        self, texts: Any, unit: str, distinct: Distinct
    ) -> tuple[DecimalMark | None, Floats]:
        point = parse_numbers(texts, ".", unit)
        if not matches(texts, r".*[.,]\d.*").any():
            return None, point
        comma = parse_numbers(texts, ",", unit)
        read_by_point, read_by_comma = (distinct.counts[~np.isnan(values)].sum() for values in (point, comma))
        differing = np.flatnonzero(np.abs(point - comma) > 0)
        if read_by_point != read_by_comma or not len(differing):
            return (".", point) if read_by_point >= read_by_comma else (",", comma)
        if read_by_point < distinct.counts.sum() / 2:
            return ".", point
        decimal = self._settle_decimal(distinct, differing[0])
        return decimal, point if decimal == "." else comma

    def _settle_decimal(self, distinct: Distinct, example: int) -> DecimalMark:
        """Decide whether the mark in 1,234 or 1.234 begins the decimals or sets the thousands apart."""
        text = distinct.texts[example].as_py()
        mark = "," if "," in text else "."
        if mark == "." and self.cells.separator is None:
            return "."  # a workbook or a data frame holds the number itself
        if self.options.decimal:
            return self.options.decimal
        if self.habits is None:
            raise Undecided
        if self.habits.decimal:
            return self.habits.decimal
        if self.known and self.known.decimal and (self.known.decimal == mark or self.known.grouped):
            return self.known.decimal
        if mark == "." and self.cells.separator != ";":
            return "."
        raise UserError(
            f"{self._place(distinct, example)} holds {text!r}, where {mark!r} may be the decimal mark or may "
            f"set thousands apart. Name the decimal mark, '.' or ',', with {option('decimal')}."
        )

    def _dates(self, distinct: Distinct) -> Typed | None:
        if self.storage is None and not matches(distinct.texts[:_SAMPLE], r".*\d.*\d.*\d.*").any():
            return None
        texts = plain_text(distinct.texts)
        counts = distinct.counts

        def share(moments: Moments) -> float:
            return float(counts[~np.isnat(moments)].sum() / max(counts.sum(), 1))

        readings = parse_dates(texts)
        best = max(map(share, readings.values()))
        times = parse_times(texts) if best < 1 else readings[None]
        is_time = self.known.storage == "time" if self.known else share(times) > best
        if self.storage is None and max(best, share(times)) < _MOSTLY_DATES:
            return None
        if self.storage is None and best < 1 and matches(texts, r"\d+").all():
            return None
        order = None
        if not is_time and share(readings[None]) < best:
            fitting = [order for order, moments in readings.items() if order and share(moments) == best]
            example = np.flatnonzero(np.isnat(readings[None]) & ~np.isnat(readings[fitting[0]]))[0]
            order = self._settle_order(distinct, example, fitting)
        moments = times if is_time else readings[order]
        notes = self._refuse_unread(distinct, np.isnat(moments), "time of day" if is_time else "date", order)
        found = ColumnFormat("time" if is_time else "date", self.declared, date_order=order)
        return Typed(distinct.spread(moments, NO_MOMENT), found, notes)

    def _settle_order(self, distinct: Distinct, example: int, fitting: list[DateOrder]) -> DateOrder:
        """Decide whether 01/02/2024 is in February or in January."""
        if told := self.options.date_order or (self.known and self.known.date_order):
            return told
        text = distinct.texts[example].as_py()
        orders = [order for order in fitting if order in customary_orders(text)] or fitting
        if len(orders) == 1:
            return orders[0]
        if self.habits is None:
            raise Undecided
        if self.habits.date_order in orders:
            return self.habits.date_order
        raise UserError(
            f"{self._place(distinct, example)} holds {text!r}, and no date shows whether the day or the "
            f"month comes first. Say which with {option('date_order', ' or '.join(orders))}."
        )

    def _categories(self, distinct: Distinct) -> Typed:
        if self.known:
            spellings = known_spellings(distinct.texts.to_pylist(), self.known.spellings)
            return Typed(as_categories(distinct, spellings), self.known)
        values = as_categories(distinct, merged_spellings(distinct, keep_case=self.options.keep_case))
        counts = np.bincount(values.codes + 1, minlength=len(values.categories) + 1)[1:]
        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_SPELLINGS])
        found = ColumnFormat("text", self.declared, spellings=tuple(values.categories[commonest]))
        if merged := len(distinct.texts) - len(values.categories):
            note = (
                f"Column {self.name!r}: merged {counted(merged, 'spelling')} into others that differ only in "
                f"case, spaces or a final '.0'. {option('keep_case')} keeps letter cases apart."
            )
            return Typed(values, found, (note,))
        return Typed(values, found)

    def _refuse_unread(
        self, distinct: Distinct, unread: Mask, noun: str, order: DateOrder | None = None
    ) -> tuple[str, ...]:
        """Raise for cells that are no `noun`. In a column of declared kind they are gaps, with a note."""
        if not unread.any():
            return ()
        texts = distinct.texts.filter(pa.array(unread)).to_pylist()
        cells = counted(int(distinct.counts[unread].sum()), "cell")
        if self.declared and not unread.all() and not order:
            return (f"Column {self.name!r}: read {cells} with no {noun} as gaps: {quoted(texts)}.",)
        mends = ["Correct the cell", f"declare it a gap with {option('missing', repr(texts[0]))}"]
        if order:
            mends.append(f"name an order other than {order} with {option('date_order')}")
        if not self.known:
            mends.append(f"set the column's kind with {option('kinds', repr(self.name + '=categorical'))}")
        first = int(np.argmax(unread))
        position = int(np.argmax(distinct.codes == first))
        if position == 0:
            mends.append(f"pass over a row of units with {option('header_rows', 2)}")
        if position < 10:
            mends.append(f"pass over rows above the table with {option('skip_rows', 'N')}")
        if position >= len(self.cells.rows) - 3:
            mends.append(f"leave out a footer with {option('skip_footer', len(self.cells.rows) - position)}")
        others = f" It has {cells} like that: {quoted(texts, 4)}." if len(texts) > 1 else ""
        raise UserError(
            f"{self._place(distinct, first)} holds {quoted(texts[:1])}, which is not a {noun}.{others} "
            f"{', '.join(mends[:-1])}, or {mends[-1]}."
        )

    def _without_sentinels(self, values: Floats) -> Floats:
        return np.where(np.isinf(values) | np.isin(values, self.gaps.sentinels), np.nan, values)

    def _is_named_as_date(self) -> bool:
        return "date" in words(self.name)

    def _place(self, distinct: Distinct, code: int) -> str:
        return f"Column {self.name!r} in {self.cells.where(int(np.argmax(distinct.codes == code)))}"


def read_columns(readers: list[ColumnReader]) -> dict[str, Typed]:
    """Read the columns that speak for themselves, then the others by their example."""
    typed: dict[str, Typed] = {}
    undecided = []
    for reader in readers:
        try:
            typed[reader.name] = reader.read()
        except Undecided:
            undecided.append(reader)
    marks = {column.format.decimal for column in typed.values()} - {None}
    orders = {column.format.date_order for column in typed.values()} - {None}
    habits = Habits(marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None)
    typed |= {reader.name: replace(reader, habits=habits).read() for reader in undecided}
    return {reader.name: typed[reader.name] for reader in readers}
