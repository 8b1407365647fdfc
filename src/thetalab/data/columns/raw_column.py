"""One column on its way to a type: its cells, and all that is known of how to read them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import names_a_contact
from thetalab.data.columns.missing import USUAL_MARKS, MissingMarks
from thetalab.data.files.cells import Cells, Column, Distinct
from thetalab.data.options import DateOrder, DecimalMark, Kind, ReadOptions, option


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
class RawColumn:
    cells: Cells
    name: str
    options: ReadOptions
    declared: Kind | None = None
    known: ColumnFormat | None = None  # from training
    habits: Habits | None = None

    @property
    def content(self) -> Column:
        return self.cells.column(self.name)

    @property
    def is_categorical(self) -> bool:
        """Whether the column came with that type, as a pandas Categorical does."""
        return bool(pa.types.is_dictionary(self.content.type))

    @property
    def local_clock(self) -> bool:
        return self.known is None or self.known.local_clock

    @property
    def marks(self) -> MissingMarks:
        """A mark such as NA is no missing value where it is known to be a category."""
        categories: Iterable[str] = self.known.categories if self.known else ()
        if self.is_categorical and not self.known:
            categories = USUAL_MARKS - {""}
        values = (*self.options.not_missing, *USUAL_MARKS.intersection(categories))
        return MissingMarks(self.options.missing, values)

    @property
    def storage(self) -> str | None:
        """The storage that the column must have, or None if its cells decide."""
        if self.known:
            return self.known.storage
        if self.declared:
            return {"numeric": "number", "date": "date"}.get(self.declared, "text")
        return "text" if self.is_categorical or names_a_contact(self.name) else None

    def holding(self, distinct: Distinct, code: int) -> str:
        """The start of a message about the first cell with this text."""
        where = self.cells.where(distinct.first_row(code))
        return f"Column {self.name!r} in {where} holds {quoted([distinct.texts[code].as_py()])}"

    def refuse_unread(self, distinct: Distinct, unread: Mask, noun: str) -> tuple[str, ...]:
        """Raise for texts that are no `noun`. In a column of declared kind they are missing, with a note."""
        if not unread.any():
            return ()
        texts = distinct.texts.filter(pa.array(unread)).to_pylist()
        cells = counted(int(distinct.counts[unread].sum()), "cell")
        if self.declared and (self.known or not unread.all()):
            return (f"Column {self.name!r}: read {cells} with no {noun} as missing: {quoted(texts)}.",)
        first = int(np.argmax(unread))
        mends = ["Correct the cell", f"declare it missing with {option('missing', quoted(texts[:1]))}"]
        mends += self._mends_at(distinct.first_row(first))
        if not self.known:
            mends.append(f"give the column a kind, as in {option('kinds', repr(self.name + '=categorical'))}")
        others = f" There are {cells} like that: {quoted(texts, 4)}." if len(texts) > 1 else ""
        raise UserError(
            f"{self.holding(distinct, first)}, which is not a {noun}.{others} "
            f"{', '.join(mends[:-1])}, or {mends[-1]}."
        )

    def _mends_at(self, position: int) -> list[str]:
        """At either end of a file, the row may not be data at all."""
        cells = self.cells
        below = len(cells.rows) - position
        if position == 0 and cells.from_file:
            return [f"pass over rows of units or questions with {option('header_rows', cells.longer_header)}"]
        if below <= min(3, position) and cells.from_file:
            return [f"leave out a footer with {option('skip_footer', cells.footer_from(position))}"]
        if position < min(10, below) and cells.from_file:
            return [f"if this row is the header, use {option('skip_rows', cells.rows[position] - 1)}"]
        return []
