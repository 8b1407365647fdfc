"""A table before its columns have types. Cells stay in Arrow arrays, which are compact and fast."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Ints, Mask
from thetalab.base.notes import counting
from thetalab.data.options import option

Column: TypeAlias = Any  # an Arrow array, which has no type stubs

_NUMBER_TYPES = (int, float, Decimal, np.number, timedelta)
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
TYPOGRAPHY = str.maketrans("０１２３４５６７８９．，－＋−–’\xa0\u202f\u2009", "0123456789.,-+--'   ")


@dataclass(frozen=True)
class Cells:
    """Columns of text, of one type (numbers, truth values, moments, categories), or of mixed cells."""

    source: str
    columns: list[Column]
    rows: Ints  # each row's number in its file
    names: list[str] = field(default_factory=list)  # empty until a header is found
    separator: str | None = None  # None unless the cells came from a text file
    appended: tuple[tuple[int, str], ...] = ()  # where further files begin, and their names
    notes: list[str] = field(default_factory=list)  # shared by all selections from one file
    from_file: bool = True
    longer_header: int = 2  # the header rows that would take in the first rows here, if they are no data
    filled_rows: "Ints | None" = None  # the numbers of all the rows that hold something, even in a footer
    originals: list[Any] = field(default_factory=list)  # the columns of a typed table, as they came
    index_time: str | None = None  # the column that was the time in a frame's index
    places: list[int] = field(default_factory=list)  # where each column stood, if the file is read again
    excerpt: "Cells | None" = None  # of a long table, if these are only some of its rows

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    @cached_property
    def lengths(self) -> Ints:
        """The cells in each row of a text file, where a short row ends in nulls."""
        nulls = sum(as_mask(column.is_null()) for column in self.columns if column.null_count)
        return np.full(len(self.rows), len(self.columns) - nulls)

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(column.nbytes for column in self.columns)

    def as_written(self, name: str) -> Column:
        return as_written(self.column(name))

    def original(self, name: str) -> "pd.Series[Any]":
        """A column as it came, in its own type or as it was written."""
        if not self.originals:
            return pd.Series(self.as_written(name).to_pylist(), dtype=object)
        return in_pandas(self.originals[self.names.index(name)]).reset_index(drop=True)

    def where(self, position: int | np.integer) -> str:
        later = [source for start, source in self.appended if start <= position]
        return f"row {self.rows[position]} of {later[-1] if later else self.source}"

    def edge_advice(self, position: int) -> str:
        """A sentence on how to leave out a row near either end of a file, where it may not be data."""
        if self.excerpt:
            found = np.flatnonzero(self.excerpt.rows == self.rows[position])
            return self.excerpt.edge_advice(int(found[0])) if len(found) else ""
        if self.filled_rows is None or self.appended:
            return ""
        if position == 0:
            return f" If it belongs to the header, use {option('header_rows', self.longer_header)}."
        row, rest = self.rows[position], self.between(position)
        if len(rest.rows) <= min(10, position) or rest.empty_rows(first_column=1).all():
            return f" If it begins a footer, use {option('skip_footer', (self.filled_rows >= row).sum())}."
        return f" If it is the header, use {option('skip_rows', row - 1)}." if position < 10 else ""

    def as_rows(self) -> list[list[str]]:
        columns = (text_of(column).to_pylist() for column in self.columns)
        return [list(row) for row in zip(*columns, strict=True)]

    def row(self, position: int) -> list[str]:
        return self.between(position, position + 1).as_rows()[0]

    def between(self, start: int, stop: int | None = None) -> "Cells":
        return replace(self, columns=[each[start:stop] for each in self.columns], rows=self.rows[start:stop])

    def taken(self, positions: Ints) -> "Cells":
        """A copy of these rows. A slice would keep all the others in memory, and be pickled with them."""
        originals = [each.take(positions) for each in self.originals]
        # Arrow joins all of a column's pieces before it takes from them.
        first, last = positions.min(initial=len(self.rows)), positions.max(initial=0)
        columns = [each[first : last + 1].take(positions - first) for each in self.columns]
        return replace(self, columns=columns, rows=self.rows[positions], originals=originals)

    def widened(self, width: int) -> "Cells":
        """With at least so many columns, as a text file's short rows have them."""
        if width <= len(self.columns):
            return self
        nulls = pa.chunked_array([pa.nulls(len(self.rows), pa.string())])
        return replace(self, columns=self.columns + [nulls] * (width - len(self.columns)))

    def without(self, gone: Mask) -> "Cells":
        if not gone.any():
            return self
        kept = np.flatnonzero(~gone)
        if len(kept) and kept[-1] - kept[0] + 1 == len(kept):
            return self.between(kept[0], kept[-1] + 1)  # a slice copies nothing
        return replace(self, columns=[each.filter(~gone) for each in self.columns], rows=self.rows[kept])

    def with_columns(self, positions: list[int]) -> "Cells":
        picked: dict[str, Any] = {
            key: [values[at] for at in positions]
            for key in ("columns", "names", "originals", "places")
            if (values := getattr(self, key))
        }
        return replace(self, **picked)

    def without_empty_columns(self) -> "Cells":
        return self.with_columns([at for at, column in enumerate(self.columns) if not is_empty(column)])

    def followed_by(self, more: "Cells") -> "Cells":
        """These rows, then those of another file with the same columns."""
        pairs = (
            (ours, theirs) if ours.type == theirs.type else (as_mixed(ours), as_mixed(theirs))
            for ours, theirs in zip(self.columns, more.columns, strict=True)
        )
        return replace(
            self,
            columns=[pa.chunked_array(ours.chunks + theirs.chunks, ours.type) for ours, theirs in pairs],
            rows=np.append(self.rows, more.rows),
            originals=[],
            appended=(*self.appended, (len(self.rows), more.source)),
            notes=self.notes + more.notes,
        )

    def note_rows(self, rows: Mask, note: str) -> None:
        """If there are any such rows, add a note that counts them in place of {} and names the first."""
        if rows.any():
            before, after = note.split("{}")
            after += f", first {self.where(rows.argmax())}."
            self.notes.append(counting(("cells", note), before, int(rows.sum()), "row", after))

    def empty_rows(self, first_column: int = 0) -> Mask:
        """The rows that hold nothing from `first_column` on."""
        empty = np.ones(len(self.rows), dtype=bool)
        for column in self.columns[first_column:]:
            if not empty.any():
                break
            empty[empty] = holds(column.filter(empty), "")
        return empty


def joined(parts: Sequence[Cells]) -> Cells:
    """Parts of one file, each below the one before."""
    width = max(len(part.columns) for part in parts)
    columns = [
        pa.chunked_array([chunk for each in own for chunk in each.chunks if len(chunk)], own[0].type)
        for own in zip(*(part.widened(width).columns for part in parts), strict=True)
    ]
    rows, notes = (
        np.concatenate([part.rows for part in parts]),
        [note for part in parts for note in part.notes],
    )
    return replace(parts[0], columns=columns, rows=rows, notes=notes)


def text_of(column: Column) -> Column:
    """Any column as trimmed text, with the empty string for an empty cell."""
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    elif pa.types.is_floating(column.type):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"^(-?\d+)$", r"\1.0")
    return pc.utf8_trim(as_written(column), _PADDING)


def as_written(column: Column) -> Column:
    if pa.types.is_struct(column.type):
        column = pc.struct_field(column, 0)
    return column.cast(pa.string()).fill_null("")


def in_pandas(given: Any) -> "pd.Series[Any]":
    """One of `Cells.originals` in pandas. Whole numbers stay whole beside missing values."""
    if isinstance(given, pd.Series):
        return given
    if pa.types.is_dictionary(given.type) and isinstance(given.type.value_type, pa.ExtensionType):
        whole = given.combine_chunks()  # Arrow cannot convert the bands of `pd.cut` back by itself.
        bands = pd.CategoricalDtype(whole.dictionary.to_pandas(), given.type.ordered)
        return pd.Series(pd.Categorical.from_codes(whole.indices.fill_null(-1), dtype=bands))
    return pd.Series(given.to_pandas(integer_object_nulls=True))


def mixed_column(values: list[Any]) -> Column:
    """Python values as mixed cells: pairs of a text, and whether it was a number."""
    numbers = [isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool) for value in values]
    return pc.make_struct(pa.chunked_array([list(map(_spelled, values))], "string"), np.array(numbers, bool))


def as_mixed(column: Column) -> Column:
    return pc.make_struct(text_of(column), typed_numbers(column))


def typed_numbers(column: Column) -> Mask:
    """The cells that are numbers by their type, so that nothing about them is guessed."""
    if pa.types.is_struct(column.type):
        return as_mask(pc.struct_field(column, 1))
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return np.full(len(column), any(test(column.type) for test in tests))


def _spelled(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return "" if value is None else str(value)


def plain_text(texts: Column) -> Column:
    """The texts with typographic digits, signs and spaces made plain."""
    if as_mask(pc.string_is_ascii(texts)).all():
        return texts
    return pa.array([text.translate(TYPOGRAPHY) for text in texts.to_pylist()], pa.string())


def holds(column: Column, text: str) -> Mask:
    return as_mask(pc.equal(text_of(column), text))


def is_empty(column: Column) -> bool:
    return bool(holds(column[:10], "").all() and holds(column, "").all())


def matches(text: Column, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def as_mask(flags: Column) -> Mask:
    return np.array(flags.fill_null(False), dtype=bool)


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct texts, so that each is parsed once."""

    texts: Column
    codes: Ints  # per row, a position in `texts`, or -1 for a missing value

    @classmethod
    def of(cls, column: Column) -> "Distinct":
        text = text_of(column)
        texts = pc.unique(text)
        return cls(texts, np.asarray(pc.index_in(text, texts)))

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def among(self, rows: Mask) -> Mask:
        """The texts that these rows hold."""
        return np.bincount(self.codes[rows] + 1, minlength=len(self.texts) + 1)[1:] > 0

    def without(self, missing: Mask) -> "Distinct":
        renumbered = np.where(missing, -1, np.cumsum(~missing) - 1)
        return Distinct(self.texts.filter(~missing), self.spread(renumbered, -1))

    def spread(self, values: np.ndarray[Any, Any], missing: Any) -> np.ndarray[Any, Any]:
        """From a value per distinct text to a value per row."""
        return np.append(values, missing).take(self.codes)
