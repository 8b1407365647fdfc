"""One column on its way to a type: its cells, which are missing, and all that is known of how to read it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Floats, Mask
from thetalab.base.errors import UserError
from thetalab.base.notes import Note, ValueCounts, counting
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import names_a_contact
from thetalab.data.files.cells import Cells, Column, Distinct, as_mask, matches
from thetalab.data.options import Kind, ReadOptions, option

USUAL_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"inf", "-inf", "Inf", "-Inf"}
    | {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among numbers or dates these mean nothing else, in any letter case. Among words they are categories.
MARKS_AMONG_VALUES = frozenset(
    {mark.lower() for mark in USUAL_MARKS}
    | {"none", "nil", "missing", "-", "--", "---", "–", "—", ".", "..", "...", ":", "(null)", "(blank)"}
    | {
        "infinity",
        "-infinity",
        "+infinity",
        "+inf",
        "-nan",
        "+nan",
        "∞",
        "-∞",
        "0000-00-00",
        "0000-00-00 00:00:00",
    }
)


def sentinels(marks: Sequence[str]) -> list[float]:
    """The declared marks for a missing value that are numbers, which match by value: -200 is also -200,0."""
    marks = [mark.strip().replace(",", ".") for mark in marks]
    return [float(mark) for mark in marks if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", mark)]


class Typed(NamedTuple):
    values: Any  # an array of floats or of moments, or a pandas Categorical
    format: ColumnFormat


class Undecided(Exception):
    """The column has two readings, and must wait for the example of the others."""


@dataclass(frozen=True)
class RawColumn:
    cells: Cells
    name: str
    options: ReadOptions
    declared: Kind | None = None
    known: ColumnFormat | None = None  # from training
    settled: ColumnFormat | None = None  # how the whole table writes it, if these cells are a chunk
    examples: Sequence[ColumnFormat] | None = ()  # of the other columns; None until they are read
    notes: list[str] = field(default_factory=list)

    @property
    def content(self) -> Column:
        return self.cells.column(self.name)

    @property
    def local_clock(self) -> bool:
        return self.known is None or self.known.local_clock

    @property
    def storage(self) -> str | None:
        """The storage that the column must have, or None if its cells decide."""
        if self.known:
            return self.known.storage
        if self.declared:
            return {"numeric": "number", "date": "date"}.get(self.declared, "text")
        return "text" if pa.types.is_dictionary(self.content.type) or names_a_contact(self.name) else None

    def words(self) -> Distinct:
        """The cells that are not missing, if the column holds categories."""
        texts = Distinct.of(self.content)
        missing = self.are_missing(texts.texts)
        # Beside codes such as EU, and beside another mark for a missing value, NA is a code too.
        if missing.sum() > 1 and not (self.known or "NA" in self.options.missing or missing.all()):
            codes = matches(texts.texts, "[A-Z]{2}")
            if (codes | missing).all() and codes.sum() > 2:
                missing &= ~codes
        return texts.without(missing)

    def values(self) -> Distinct:
        """The cells that are not missing, if the column holds numbers or dates."""
        words = self.words()
        unflagged = pc.replace_substring_regex(pc.utf8_lower(words.texts), "^: ?[a-z]{1,2}$", ":")
        return words.without(self.are_missing(unflagged, MARKS_AMONG_VALUES))

    def are_missing(self, texts: Column, marks: frozenset[str] | None = None) -> Mask:
        """By the usual marks and the user's, unless others are given. A known category is no such mark."""
        told, kept = self.options.missing, set(self.options.not_missing)
        marks = marks or USUAL_MARKS.union(map(str.strip, told), map(str, sentinels(told)))
        if self.known:
            kept |= USUAL_MARKS & self.known.categories
        elif pa.types.is_dictionary(self.content.type):
            kept |= USUAL_MARKS - {""}
        return as_mask(pc.is_in(texts, pa.array(marks - kept, pa.string())))

    def blanked(self, values: Floats) -> Floats:
        return np.where(np.isinf(values) | np.isin(values, sentinels(self.options.missing)), np.nan, values)

    def habit(self, key: str) -> Any:
        """The `decimal` or `date_order` that the other columns show, if they agree."""
        if self.examples is None:
            raise Undecided
        shown = {getattr(example, key) for example in self.examples} - {None}
        return shown.pop() if len(shown) == 1 else None

    def note(self, text: str) -> None:
        self.notes.append(f"Column {self.name!r}: {text}")

    def note_count(self, before: str, count: int, noun: str, after: str) -> None:
        self.notes.append(counting(self._topic(noun), f"Column {self.name!r}: {before}", count, noun, after))

    def _topic(self, about: str) -> tuple[str, int, str]:
        return "column", self.cells.names.index(self.name), about

    def error(
        self, distinct: Distinct, wrong: Mask, fault: str, *, may_be_no_data: bool = False
    ) -> UserError:
        """An error that names the first cell with one of the `wrong` texts."""
        code = int(wrong.argmax())
        at, text = int(np.argmax(distinct.codes == code)), quoted([distinct.texts[code].as_py()])
        advice = self.cells.edge_advice(at) if may_be_no_data else ""
        return UserError(f"Column {self.name!r} in {self.cells.where(at)} holds {text}, {fault}{advice}")

    def refuse_unread(self, distinct: Distinct, unread: Mask, noun: str) -> None:
        """Raise for texts that are no `noun`. In a column of declared kind they are missing, with a note."""
        if not unread.any():
            return
        texts, counts = distinct.texts.filter(unread).to_pylist(), distinct.counts[unread].tolist()
        if self.declared and (self.known or not unread.all()):
            found = ValueCounts.of(dict(zip(texts, counts, strict=True)))
            self.notes.append(Note(self._topic("unread"), partial(_read_as_missing, self.name, noun), found))
            return
        cells = "more cells" if self.cells.excerpt else counted(sum(counts), "cell")
        others = f" There are {cells} like that: {quoted(texts, 4)}." if len(texts) > 1 else ""
        mends = f"Correct the cell, or declare it missing with {option('missing', quoted(texts[:1]))}."
        if not self.known:
            mends += f" Or give the column a kind, as in {option('kinds', repr(self.name + '=categorical'))}."
        raise self.error(distinct, unread, f"which is not a {noun}.{others} {mends}", may_be_no_data=True)


def _read_as_missing(name: str, noun: str, found: ValueCounts) -> str:
    texts = " and ".join(filter(None, [quoted(list(found.counts)[:8]), found.beyond(8)]))
    return f"Column {name!r}: read {counted(found.rows, 'cell')} with no {noun} as missing: {texts}."
