"""From a file to a table whose columns have types."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.notes import counting
from thetalab.base.wording import quoted
from thetalab.data.columns import dates
from thetalab.data.columns.categories import read_categories
from thetalab.data.columns.codes import reason_for_codes
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.numbers import read_numbers, read_plain_numbers
from thetalab.data.columns.raw_column import RawColumn, Typed, Undecided
from thetalab.data.files.cells import Cells, typed_numbers
from thetalab.data.files.sources import open_cells
from thetalab.data.files.table_bounds import cut_table
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.names import find_name, name_key, numbered
from thetalab.data.options import Kind, ReadOptions, option


@dataclass(frozen=True)
class Table:
    """`frame` holds floats, moments and categories, indexed by each row's number in its file."""

    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    notes: list[str]
    kept: "dict[Hashable, pd.Series[Any]]" = field(default_factory=dict)

    def rows_with(self, columns: Sequence[str], role: str, *, is_part: bool = False) -> Mask:
        """The rows that have a value in all these columns. A note counts the others."""
        complete = self.frame[list(columns)].notna().all(axis=1).to_numpy()
        if not (is_part or complete.any()):
            raise UserError(f"No row has a value for the {role} {quoted(columns)}.")
        if len(lacking := self.frame.index[~complete]):
            why = f" with no value for the {role} {quoted(columns)} (the first is row {lacking[0]})."
            self.notes.append(counting(("left out", 0, role), "Left out ", len(lacking), "row", why))
        return complete


def read_table(path: Path, options: ReadOptions) -> Table:
    cells = read_cells(path, options)
    return type_cells(cells, options, declared_kinds(cells, options))


def read_cells(source: Path | MemoryTable, options: ReadOptions) -> Cells:
    """A table's data rows under unique names."""
    cells = cut_table(open_cells(source, options), options)
    if not len(cells.rows):
        raise UserError(f"{cells.source} has no rows of data.")
    if cells.names:
        return pick_columns(cells, cells.names)
    cells = cells.without_empty_columns()
    cells.notes.append(
        f"{cells.source} has no header, so its columns are column_1, column_2, …. "
        f"If its first row is one, use {option('header_rows', 1)}."
    )
    return replace(cells, names=numbered(len(cells.columns)))


def declared_kinds(cells: Cells, options: ReadOptions) -> dict[str, Kind]:
    return {find_name(name, cells.names, option("kinds")): kind for name, kind in options.kinds.items()}


def pick_columns(cells: Cells, wanted: list[str]) -> Cells:
    """The wanted columns under the wanted names. Case and spaces matter only to tell two names apart."""
    positions = defaultdict(list)
    for at, name in enumerate(cells.names):
        positions[name_key(name)].append(at)
    found = {}
    for name in wanted:
        alike = positions[name_key(name)]
        exact = [at for at in alike if cells.names[at] == name]
        found[name] = exact or [at for at in alike if cells.names[at] not in wanted]
    if absent := [name for name in wanted if not found[name]]:
        lacks = f"lacks the column{'s' * (len(absent) > 1)} {quoted(absent, 20)}"
        raise UserError(f"{cells.source} {lacks}. It has {quoted(cells.names, 20)}.")
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise UserError(
            f"{cells.source} has more than one column named {quoted(repeated)}. Rename or remove one. If a "
            f"file's header begins above that row, use {option('header_rows', cells.longer_header)}."
        )
    return replace(cells.with_columns([found[name][0] for name in wanted]), names=wanted)


def type_cells(cells: Cells, options: ReadOptions, declared: dict[str, Kind]) -> Table:
    return type_columns(cells, [RawColumn(cells, name, options, declared.get(name)) for name in cells.names])


def type_columns(cells: Cells, columns: list[RawColumn]) -> Table:
    typed = read_columns(columns)
    frame = pd.DataFrame(
        {name: each.values for name, each in typed.items()}, pd.Index(cells.rows), copy=False
    )
    notes = [*cells.notes, *(note for column in columns for note in column.notes)]
    return Table(frame, {name: each.format for name, each in typed.items()}, notes)


def read_columns(columns: list[RawColumn]) -> dict[str, Typed]:
    """Read the columns that speak for themselves, then the others by their example."""
    typed: dict[str, Typed] = {}
    examples = []
    for column in columns:
        with suppress(Undecided):
            typed[column.name] = read_column(replace(column, examples=None))
            # Typed numbers have no decimal mark. Only a frame to train on counts as the CSV written from it.
            if not ((column.cells.from_file or column.known) and typed_numbers(column.content).any()):
                examples.append(typed[column.name].format)
    return {
        each.name: typed.get(each.name) or read_column(replace(each, examples=examples)) for each in columns
    }


def read_column(column: RawColumn) -> Typed:
    typed = _read_values(column) if column.storage != "text" else None
    if typed is None:
        return read_categories(column)
    if column.storage is None and typed.format.storage == "number":
        if compact := dates.read_compact_dates(column, typed.values):
            typed = compact
        elif reason := reason_for_codes(column, typed.values):
            as_numbers = option("kinds", repr(f"{column.name}=numeric"))
            column.notes.clear()
            column.note(f"read as codes, since {reason}. For amounts, use {as_numbers}.")
            return read_categories(column)
    if typed.format.storage == "date" and not column.known:
        dates.note_far_dates(column, typed.values)
    return typed


def _read_values(column: RawColumn) -> Typed | None:
    """The column as numbers, dates or times of day, or None if it is free to be categories and is."""
    if moments := dates.read_typed_moments(column):
        return moments
    dates_first = column.storage != "number" if column.storage else dates.is_named_as_date(column.name)
    if not dates_first and (plain := read_plain_numbers(column)):
        return plain
    values = column.values()
    if not (column.storage or len(values.texts)):
        return None
    if dates_first:
        return dates.read_dates(column, values) or read_numbers(column, values)
    return read_numbers(column, values) or dates.read_dates(column, values)
