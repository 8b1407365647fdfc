"""Reading new rows as the training table was read, whatever they would look like by themselves."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.categories import without_missing_marks
from thetalab.data.columns.formats import ColumnFormat, Expected, Layout
from thetalab.data.columns.raw_column import RawColumn, sentinels
from thetalab.data.files.cells import Cells, is_empty
from thetalab.data.files.sources import open_cells
from thetalab.data.files.table_bounds import cut_table
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.names import name_key, tidy
from thetalab.data.options import ReadOptions, option
from thetalab.data.plain_rows import read_plain_rows
from thetalab.data.reading import Table, pick_columns, type_columns
from thetalab.data.target import Target


def read_like(
    source: Path | MemoryTable,
    formats: dict[str, ColumnFormat],
    layout: Layout,
    options: ReadOptions,
    keep: Sequence[Hashable] = (),
) -> Table:
    """The columns in `formats`, typed as in training. The `keep` columns come back as they came."""
    if isinstance(source, pd.DataFrame) and not keep and not options.missing:
        frame = read_plain_rows(source, formats, sentinels(layout.missing))
        if frame is not None:
            return Table(frame, formats, [])
    cells = cells_like(source, expected_to_predict(formats, layout), options)
    table = typed_like(cells, formats, layout, options)
    picked = pick_columns(cells, [tidy(str(name)) for name in keep])
    return replace(table, kept=dict(zip(keep, map(picked.original, picked.names), strict=True)))


def expected_to_predict(formats: dict[str, ColumnFormat], layout: Layout) -> Expected:
    numbers = (name for name, known in formats.items() if known.storage == "number" and not known.unit)
    return Expected(layout, True, frozenset(map(name_key, numbers)))


def type_labelled(
    cells: Cells,
    formats: dict[str, ColumnFormat],
    layout: Layout,
    options: ReadOptions,
    target: Target,
    settled: dict[str, ColumnFormat] | None = None,
) -> tuple[Table, Floats]:
    """The columns in `formats`, typed as in training, and Y. Rows with no target or exposure are left out."""
    if not len(cells.rows):
        raise UserError("The table has no rows of data.")
    targets, is_part = dict(zip(target.columns, target.formats, strict=True)), settled is not None
    table = typed_like(cells, formats | targets, layout, options, settled)
    for name, levels in zip(target.columns, filter(None, target.levels), strict=False):
        table.frame[name] = without_missing_marks(table.frame[name], levels, levels)
    frame = table.frame[table.rows_with(target.columns, "target", is_part=is_part)]
    Y, notes = target.encode(frame), table.notes
    if target.exposure and target.exposure.column in formats:
        exposed, left_out = target.exposure.exposed_rows(frame, Y, is_part=is_part)
        frame, Y, notes = frame[exposed], Y[exposed], notes + left_out
    return Table(frame[list(formats)], formats, notes), Y


def typed_like(
    cells: Cells,
    known: dict[str, ColumnFormat],
    layout: Layout,
    options: ReadOptions,
    settled: dict[str, ColumnFormat] | None = None,
) -> Table:
    """If the cells are a chunk, `settled` says how the whole table writes each column."""
    options, used, settled = with_marks_of(layout, options), pick_columns(cells, [*known]), settled or {}
    columns = [
        RawColumn(used, name, options, each.declared, each, settled.get(name)) for name, each in known.items()
    ]
    return replace(type_columns(used, columns), formats=known)


def with_marks_of(layout: Layout, options: ReadOptions) -> ReadOptions:
    """The marks for missing values that were given in training still hold."""
    missing, not_missing = (*layout.missing, *options.missing), (*layout.not_missing, *options.not_missing)
    return replace(options, missing=missing, not_missing=not_missing)


def cells_like(source: Path | MemoryTable, expected: Expected, options: ReadOptions) -> Cells:
    return named_like(cut_table(open_cells(source, options), options, expected), expected.layout, options)


def named_like(cells: Cells, layout: Layout, options: ReadOptions) -> Cells:
    """The data rows under their own names, or under the training file's if neither has a header."""
    if layout.index_time and layout.index_time not in cells.names:  # An index matches whatever its name.
        cells = replace(cells, names=[layout.index_time if n == cells.index_time else n for n in cells.names])
    if layout.header and not cells.names and options.header_rows != 0:
        raise UserError(
            f"{cells.source} has no header with the columns {quoted(layout.columns)}. Add one, or if its "
            f"columns are in that order, use {option('header_rows', 0)}."
        )
    is_named = cells.names if layout.header else set(map(name_key, cells.names)) & set(layout.columns)
    return cells if is_named else _named_by_position(cells, layout)


def _named_by_position(cells: Cells, layout: Layout) -> Cells:
    features = [name for name in layout.columns if name not in layout.targets]
    filled = cells.without_empty_columns()
    if len(filled.columns) == len(layout.columns):
        cells = filled  # as in training
    for names in (list(layout.columns), features):
        if len(cells.columns) >= len(names) and all(map(is_empty, cells.columns[len(names) :])):
            return replace(cells.with_columns(list(range(len(names)))), names=names)
    raise UserError(
        f"{cells.source} has {counted(len(cells.columns), 'column')}, which are matched by position. "
        f"It needs the training table's {len(layout.columns)}, or {len(features)} without the target."
    )
