"""From a file to a table whose columns have types."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from thetalab.base.errors import UserError
from thetalab.base.wording import quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.inference import read_columns
from thetalab.data.columns.raw_column import RawColumn, Typed
from thetalab.data.files.cells import Cells
from thetalab.data.files.sources import open_cells
from thetalab.data.files.table_bounds import cut_table
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.names import find_name, numbered
from thetalab.data.options import Kind, ReadOptions, option


@dataclass(frozen=True)
class Table:
    """`frame` holds floats, moments and categories, indexed by each row's number in its file."""

    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    notes: list[str]
    kept: "dict[Hashable, pd.Series[Any]]" = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Cells, typed: dict[str, Typed]) -> "Table":
        values = {name: column.values for name, column in typed.items()}
        return cls(
            pd.DataFrame(values, index=pd.Index(cells.rows), copy=False),
            {name: column.format for name, column in typed.items()},
            [*cells.notes, *(note for column in typed.values() for note in column.notes)],
        )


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
    if repeated := [name for name, count in Counter(cells.names).items() if count > 1]:
        raise UserError(
            f"{cells.source} has more than one column named {quoted(repeated)}. Rename or remove one. "
            f"If that row is not the header, see {option('skip_rows')} and {option('header_rows')}."
        )
    return cells, True


def declared_kinds(cells: Cells, options: ReadOptions) -> dict[str, Kind]:
    return {find_name(name, cells.names, option("kinds")): kind for name, kind in options.kinds.items()}


def type_cells(cells: Cells, options: ReadOptions, declared: dict[str, Kind]) -> Table:
    columns = [RawColumn(cells, name, options, declared.get(name)) for name in cells.names]
    return Table.of(cells, read_columns(columns))
