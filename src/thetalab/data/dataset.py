"""A table made ready for learning: features, targets, and each row's part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored, stored_as
from thetalab.base.errors import UserError
from thetalab.base.notes import counting
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat, Expected, Layout
from thetalab.data.columns.raw_column import RawColumn
from thetalab.data.columns.values import ColumnValues
from thetalab.data.exposure import Exposure
from thetalab.data.files.cells import Cells
from thetalab.data.files.sources import BUNDLED_TARGETS, bundled_frame
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.identity.copies import copy_groups
from thetalab.data.identity.row_hashes import telling_columns
from thetalab.data.matching import cells_like
from thetalab.data.names import find_name, numbered
from thetalab.data.options import DataOptions, Kind, SplitOptions, option
from thetalab.data.parts import check_classes, complete_parts, draw_parts, named_parts, times_of
from thetalab.data.reading import declared_kinds, pick_columns, read_cells, read_column
from thetalab.data.target import Target
from thetalab.data.target_values import are_counts
from thetalab.data.tasks import describe_target, read_for_task
from thetalab.resampling import TEST, TRAIN, VAL, Split, Splitter, strata_of


@stored
@dataclass(frozen=True, eq=False)
class Dataset:
    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    layout: Layout
    target: Target
    Y: Floats
    parts: Ints
    groups: "Ints | None" = None  # Rows of one group stay together: those of split.column, or copies.
    times: "Floats | None" = None
    notes: tuple[str, ...] = ()
    weights: "Floats | None" = None
    series: "Ints | None" = None  # Under a split by time, each row's value of split.group.
    set_aside: "pd.DataFrame | None" = None  # The table's other columns, such as the targets and weights.

    @cached_property
    def splitter(self) -> Splitter:
        """Of all the rows. `take` gives that of some."""
        return Splitter.of(self.target.task, self.Y, self.groups, self.times)

    @cached_property
    def exposure(self) -> Floats | None:
        """(m, 1), if the targets are totals over an exposure. `frame` holds its column too."""
        return self.target.exposure.of(self.frame) if self.target.exposure else None

    @property
    def per_exposure(self) -> "Dataset":
        """The rows as features and models learn from them: rates, which count by their exposure."""
        return self if self.exposure is None else self._rates

    @cached_property
    def _rates(self) -> "Dataset":
        assert self.target.exposure
        assert self.exposure is not None
        features = [name for name in self.formats if name != self.target.exposure.column]
        return replace(
            self,
            frame=self.frame[features],
            formats={name: self.formats[name] for name in features},
            target=replace(self.target, exposure=None, counts=False),
            Y=self.Y / self.exposure,
            weights=self.exposure[:, 0] * (1 if self.weights is None else self.weights),
        )

    def exposure_of(self, rows: Ints) -> Floats | None:
        return None if self.exposure is None else self.exposure[rows]

    def folds(self, count: int, seed: int, parts: Sequence[int] = (TRAIN, VAL)) -> list[Split]:
        rows = self.rows(*parts)
        return [Split(rows[train], rows[held]) for train, held in self.splitter.take(rows).folds(count, seed)]

    def rows(self, *parts: int) -> Ints:
        """The positions of the rows in these parts."""
        return np.flatnonzero(np.isin(self.parts, parts))

    def groups_of(self, rows: Ints) -> Ints | None:
        return None if self.groups is None else self.groups[rows]

    def weights_of(self, rows: Ints) -> Floats | None:
        """Scaled to average 1 over these rows, so that λ means the same whatever the weights' unit."""
        if self.weights is None:
            return None
        weights: Floats = self.weights[rows]
        return weights / weights.mean() if len(weights) else weights


stored_as(
    pd.DataFrame,
    lambda frame: {"data": {name: frame[name].values for name in frame}, "index": frame.index.to_numpy()},
    partial(pd.DataFrame, copy=False),
)
stored_as(
    pd.Categorical,
    lambda values: {"codes": values.codes, "names": values.categories.tolist()},
    lambda codes, names: pd.Categorical.from_codes(codes, pd.Index(names, dtype=str)),
)


def load_dataset(data: DataOptions, split: SplitOptions, root: Path, table: MemoryTable = None) -> Dataset:
    """Read the table, settle the target and draw the parts.

    Relative paths start at `root`. A `table` in memory takes the place of the file in `data.path`.
    """
    dataset = _load(*_open(data, root, table), data, split, root)
    pa.default_memory_pool().release_unused()  # Arrow would keep the text's memory from the training
    return dataset


def _load(cells: Cells, layout: Layout, data: DataOptions, split: SplitOptions, root: Path) -> Dataset:
    column, series, weight, exposed = _structure_columns(data, split, layout)
    group, time = (column if split.name == name else None for name in ("group", "time"))
    targets = list(layout.targets)
    layout = replace(layout, group=group or series, time=time, weight=weight)
    cells, origins = _with_given_files(cells, layout, data, split, root)
    # As text, long group numbers keep all their digits.
    set_aside: dict[str, Kind] = {column: "categorical"} if column and split.name != "time" else {}
    if weight:
        set_aside[weight] = "numeric"
    features = [name for name in cells.names if name not in (*layout.targets, *set_aside)]
    if not set(features) - {exposed}:
        raise UserError(f"{cells.source} has no column to predict from. See {option('separator')}.")
    if exposed:
        if data.task not in (None, "regression"):
            raise UserError(f"{option('exposure')} is for counts and amounts, and the task is {data.task}.")
        data, set_aside[exposed] = replace(data, task="regression"), "numeric"

    named: dict[str, Kind] = {series: "categorical"} if series else {}
    table, task = read_for_task(cells, data, named | declared_kinds(cells, data) | set_aside, targets)
    usable, notes = table.rows_with(layout.targets, "target"), table.notes
    if column and split.name != "given":
        usable = usable & table.rows_with([column], split.name)
    if weight:
        usable, weight_notes = rows_with_weight(table.frame[weight], usable)
        notes += weight_notes
    frame = table.frame if usable.all() else table.frame[usable]
    exposure = Exposure(exposed, table.formats[exposed]) if exposed else None
    if exposure:
        kept, exposure_notes = exposure.exposed_rows(frame, frame[targets].to_numpy(float))
        frame, notes = frame[kept], notes + exposure_notes
        usable = table.frame.index.isin(frame.index)
        exposure = exposure.with_loss_for(frame[targets].to_numpy(float), exposure.of(frame))
    weights = frame[weight].to_numpy(dtype=float) if weight else None
    target = describe_target(task, frame[targets], table, cells, data.positive, weights)
    Y = target.encode(frame)

    formats = {name: table.formats[name] for name in features}

    groups = times = None
    if group:
        groups = frame[group].cat.codes.to_numpy(dtype=np.int64)
    elif time:
        # Clocks in different zones do not show which row came first, so the column is read again in UTC.
        utc = replace(formats[time], local_clock=False)
        moments = read_column(RawColumn(cells, time, data, utc.declared, utc)).values
        times = times_of(pd.Series(moments, name=time)[usable], formats[time])
    else:
        groups = copy_groups(frame[telling_columns(frame[features], formats)], Y, task == "regression")
        if groups is not None:
            copies = counted(len(groups) - len(np.unique(groups)), "row")
            where = "one fold" if split.name == "given" else "one part and one fold"
            notes.append(f"Found copies of earlier rows in {copies}. A row and its copies stay in {where}.")
    if split.name == "given":
        given = named_parts(frame[column]) if column else origins[usable]
        parts, given_notes = complete_parts(given, split, strata_of(task, Y), groups)
        notes += given_notes
    else:
        parts = draw_parts(split, strata_of(task, Y), groups, times)
    counts = task == "regression" and all(map(are_counts, Y[parts != TEST].T))
    return Dataset(
        frame[features],
        formats,
        layout,
        replace(target, counts=counts, exposure=exposure),
        Y,
        parts.astype(np.int8),
        groups,
        times,
        notes=(*notes, *check_classes(target, Y, parts)),
        weights=weights,
        series=pd.factorize(frame[series], use_na_sentinel=False)[0] if series else None,
        set_aside=frame.drop(columns=features),
    )


def rows_with_weight(column: ColumnValues, usable: Mask, *, is_part: bool = False) -> tuple[Mask, list[str]]:
    """The usable rows whose weight is above 0, and a note that counts the others. None may be negative."""
    weights = column.to_numpy(dtype=float)
    subject = f"The column {column.name!r} for {option('weight')}"
    for wrong, fault in ((np.isnan(weights), "no number"), (weights < 0, "a negative number")):
        if len(rows := column.index[usable & wrong]):
            raise UserError(
                f"{subject} has {fault} in {counted(len(rows), 'row')}, first in row {rows[0]}. "
                "Give every row a weight of 0 or more."
            )
    weighty = usable & (weights > 0)
    if not (is_part or weighty.any()):
        raise UserError(f"{subject} is 0 in every row, so there is nothing to learn from.")
    left_out = int(usable.sum() - weighty.sum())
    return weighty, [
        counting(("left out", 2), "Left out ", left_out, "row", " of weight 0.")
    ] if left_out else []


def _open(data: DataOptions, root: Path, table: MemoryTable) -> tuple[Cells, Layout]:
    wanted = data.target
    if table is None and data.name != "file":
        table, wanted = bundled_frame(data.name), wanted or (BUNDLED_TARGETS[data.name],)
    if table is None and not data.path:
        raise UserError("Name the table with --data (data.path).")
    cells = read_cells(root / Path(data.path or "").expanduser() if table is None else table, data)
    if not wanted:
        raise UserError(f"Name the column to predict with {option('target')}: {quoted(cells.names, 30)}.")
    targets = tuple(dict.fromkeys(find_name(name, cells.names, option("target")) for name in wanted))
    has_header, marks = cells.names != numbered(len(cells.names)), (data.missing, data.not_missing)
    return cells, Layout(tuple(cells.names), targets, has_header, *marks, index_time=cells.index_time)


def _structure_columns(data: DataOptions, split: SplitOptions, layout: Layout) -> list[str | None]:
    """Those of split.column, split.group, the weights and the exposure. No column may have two roles."""
    if split.name == "given" and bool(split.column) == bool(split.val_path or split.test_path):
        raise UserError("split=given needs either split.column, or split.val_path and split.test_path.")
    if split.name in ("group", "time") and not split.column:
        raise UserError(f"split={split.name} needs split.column, one of {quoted(layout.columns, 30)}.")
    column = None if split.name == "random" else split.column
    wanted = {"split.column": column, "split.group": split.group, option("weight"): data.weight}
    wanted[option("exposure")] = data.exposure
    found = [find_name(name, layout.columns, role) if name else None for role, name in wanted.items()]
    roles = dict.fromkeys(layout.targets, "the target")
    for role, name in zip(wanted, found, strict=True):
        if name and roles.setdefault(name, role) != role:
            raise UserError(f"{name!r} cannot be both {roles[name]} and {role}.")
    return found


def _with_given_files(
    cells: Cells, layout: Layout, data: DataOptions, split: SplitOptions, root: Path
) -> tuple[Cells, Ints]:
    """The cells with those of the ready-made parts below them, and each row's part by its file."""
    origins = np.full(len(cells.rows), TRAIN)
    for part, path in ((VAL, split.val_path), (TEST, split.test_path)):
        if path and split.name == "given":
            file = root / Path(path).expanduser()
            more = pick_columns(cells_like(file, Expected(layout), data), cells.names)
            cells = cells.followed_by(more)
            origins = np.append(origins, np.full(len(more.rows), part))
    return cells, origins
