"""Reading new rows as the training table was read, whatever they would look like by themselves."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.categories import is_number, without_missing_marks
from thetalab.data.columns.formats import ColumnFormat, Layout
from thetalab.data.columns.inference import read_columns
from thetalab.data.columns.missing import MissingMarks
from thetalab.data.columns.raw_column import RawColumn
from thetalab.data.files.cells import Cells, as_written, is_empty, original_values
from thetalab.data.files.data_rows import Expected
from thetalab.data.files.sources import open_cells
from thetalab.data.files.table_bounds import cut_table
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.names import name_key, numbered, tidy
from thetalab.data.options import ReadOptions, option
from thetalab.data.plain_rows import read_plain_rows
from thetalab.data.reading import Table
from thetalab.data.target import Target, rows_with


def read_like(
    source: Path | MemoryTable,
    formats: dict[str, ColumnFormat],
    layout: Layout,
    options: ReadOptions,
    keep: Sequence[Hashable] = (),
) -> Table:
    """The columns in `formats`, typed as in training. The `keep` columns come back as they came."""
    if isinstance(source, pd.DataFrame) and not keep and not options.missing:
        frame = read_plain_rows(source, formats, MissingMarks(layout.missing, ()).sentinels)
        if frame is not None:
            return Table(frame, formats, [])
    options = _with_marks(options, layout)
    numbers = (name for name, known in formats.items() if known.storage == "number" and not known.unit)
    cells = cells_like(source, Expected(layout, True, frozenset(map(name_key, numbers))), options)
    table = _typed_like(cells, formats, options)
    picked = pick_columns(cells, [tidy(str(name)) for name in keep])
    written = (pd.Series(as_written(column).to_pylist(), dtype=object) for column in picked.columns)
    kept = map(original_values, picked.originals) if picked.originals else written
    return replace(table, kept=dict(zip(keep, kept, strict=True)))


def type_labelled(
    cells: Cells, formats: dict[str, ColumnFormat], layout: Layout, options: ReadOptions, target: Target
) -> tuple[Table, Floats]:
    """The columns in `formats`, typed as in training, and Y. Rows without a target are left out."""
    options = _with_marks(options, layout)
    table = _typed_like(cells, formats | dict(zip(target.columns, target.formats, strict=True)), options)
    if not len(table.frame):
        raise UserError("The table has no rows of data.")
    for name, levels in zip(target.columns, target.levels, strict=False):
        if levels and any(map(is_number, levels)):
            table.frame[name] = without_missing_marks(table.frame[name], levels)
    labelled, notes = rows_with(table.frame, list(target.columns), "target")
    frame = table.frame[labelled]
    return Table(frame[list(formats)], formats, table.notes + notes), target.encode(frame)


def _with_marks(options: ReadOptions, layout: Layout) -> ReadOptions:
    return replace(
        options,
        missing=(*layout.missing, *options.missing),
        not_missing=(*layout.not_missing, *options.not_missing),
    )


def _typed_like(cells: Cells, formats: dict[str, ColumnFormat], options: ReadOptions) -> Table:
    used = pick_columns(cells, list(formats))
    columns = [RawColumn(used, name, options, known.declared, known) for name, known in formats.items()]
    return replace(Table.of(used, read_columns(columns)), formats=formats)


def cells_like(source: Path | MemoryTable, expected: Expected, options: ReadOptions) -> Cells:
    """The data rows under their own names, or under the training file's if neither has a header."""
    cells, layout = cut_table(open_cells(source, options), options, expected), expected.layout
    if layout.index_time and layout.index_time not in cells.names:  # An index matches whatever its name.
        cells = replace(cells, names=[layout.index_time if n == cells.index_time else n for n in cells.names])
    if layout.header:
        if not cells.names and options.header_rows != 0:
            raise UserError(
                f"{cells.source} has no header with the columns {quoted(layout.columns)}. Add one, or if its "
                f"columns are in that order, use {option('header_rows', 0)}."
            )
        return cells if cells.names else _named_by_position(cells, layout)
    is_named = set(map(name_key, cells.names)) & set(numbered(len(layout.columns)))
    return cells if is_named else _named_by_position(cells, layout)


def _named_by_position(cells: Cells, layout: Layout) -> Cells:
    features = [name for name in layout.columns if name not in layout.targets]
    filled = cells.without_empty_columns()
    if len(filled.columns) == len(layout.columns):
        cells = filled  # as in training
    for names in (list(layout.columns), features):
        if len(cells.columns) >= len(names) and all(map(is_empty, cells.columns[len(names) :])):
            return replace(cells, columns=cells.columns[: len(names)], names=names)
    raise UserError(
        f"{cells.source} has {counted(len(cells.columns), 'column')}, which are matched by position. "
        f"It needs the training table's {len(layout.columns)}, or {len(features)} without the target."
    )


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
    if repeated := [name for name in wanted if len(found[name]) > 1]:
        raise UserError(
            f"{cells.source} has more than one column named {quoted(repeated)}. Rename or remove one."
        )
    return replace(cells.with_columns([found[name][0] for name in wanted]), names=wanted)
