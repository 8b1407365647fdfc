"""From a file to a table whose columns have types."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from thetalab.base.errors import UserError
from thetalab.base.wording import quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.inference import read_column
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


def read_table(path: Path, options: ReadOptions) -> Table:
    cells, _ = read_cells(path, options)
    return type_cells(cells, options, declared_kinds(cells, options))


def read_cells(source: Path | MemoryTable, options: ReadOptions) -> tuple[Cells, bool]:
    """A table's data rows under unique names, and whether a header gave those names."""
    cells = cut_table(open_cells(source, options), options)
    if not len(cells.rows):
        raise UserError(f"{cells.source} has no rows of data.")
    if not cells.names:
        cells = cells.without_empty_columns()
        note = (
            f"{cells.source} has no header, so its columns are column_1, column_2, …. "
            f"If its first row is one, use {option('header_rows', 1)}."
        )
        return replace(cells, names=numbered(len(cells.columns))).noting(note), False
    return pick_columns(cells, cells.names), True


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
        raise UserError(
            f"{cells.source} lacks the column{'s' * (len(absent) > 1)} {quoted(absent, 20)}. "
            f"It has {quoted(cells.names, 20)}."
        )
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise UserError(
            f"{cells.source} has more than one column named {quoted(repeated)}. Rename or remove "
            f"one. If that row is not the header, see {option('skip_rows')} and {option('header_rows')}."
        )
    return replace(cells.with_columns([found[name][0] for name in wanted]), names=wanted)


def type_cells(
    cells: Cells,
    options: ReadOptions,
    declared: Mapping[str, Kind | None],
    known: Mapping[str, ColumnFormat] = {},
) -> Table:
    """Read the columns that speak for themselves, then the others by their example."""
    columns = {
        name: RawColumn(cells, name, options, declared.get(name), known.get(name), None)
        for name in cells.names
    }
    typed: dict[str, Typed] = {}
    for name, column in columns.items():
        with suppress(Undecided):
            typed[name] = read_column(column)
    if undecided := [column for name, column in columns.items() if name not in typed]:
        # Typed numbers have no decimal mark. Only a frame to train on counts as the CSV written from it.
        as_csv = not (cells.from_file or known)
        shown = [
            typed[name].format for name in typed if as_csv or not typed_numbers(cells.column(name)).any()
        ]
        typed |= {column.name: read_column(replace(column, examples=shown)) for column in undecided}
    frame = pd.DataFrame({name: typed[name].values for name in columns}, pd.Index(cells.rows), copy=False)
    notes = [note for column in columns.values() for note in column.notes]
    return Table(frame, {name: typed[name].format for name in columns}, [*cells.notes, *notes])
