"""A table of new rows as a saved model sees it: typed, with its groups, times and weights, and scored."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.messages import progress
from thetalab.base.wording import counted
from thetalab.base.workers import Workers
from thetalab.data import chunks
from thetalab.data.columns.formats import ColumnFormat, Expected, Layout
from thetalab.data.columns.values import ColumnValues
from thetalab.data.dataset import rows_with_weight
from thetalab.data.files.cells import Cells
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.identity.copies import copy_groups
from thetalab.data.matching import cells_like, type_labelled, with_marks_of
from thetalab.data.names import find_name, name_key
from thetalab.data.options import Kind, ReadOptions
from thetalab.data.reading import Table, declared_kinds, pick_columns, type_cells
from thetalab.data.target import Target
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.predictor import Predictor
from thetalab.resampling import Splitter


@dataclass(frozen=True)
class NewRows:
    frame: pd.DataFrame
    Y: Floats
    """It has no columns if the targets were not asked for."""
    splitter: Splitter
    weights: Floats | None
    notes: list[str]

    def predictions(self, predictor: Predictor, workers: Workers | None = None) -> tuple[Predictions, int]:
        """On the rows that the model was not trained on, or on all if there are none; and how many it was."""
        known, target = predictor.trained_rows, predictor.target
        trained = np.zeros(len(self.Y), bool)
        if known:
            trained = known.trained_at(known.locate(self.frame, self.Y, target))
        rows = np.flatnonzero(~trained | trained.all())
        frame, Y, units = self.frame.iloc[rows], self.Y[rows], self.splitter.take(rows).units
        if units is None and known:
            units = copy_groups(frame[list(known.columns)], Y, target.task == "regression")
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        outputs = _outputs(predictor, frame, workers) if workers else None
        return predictor.predictions(frame, Y, rows, units, weights, outputs), int(trained.sum())

    def scorecard(
        self, predictor: Predictor, metric: Metric, workers: Workers
    ) -> tuple[Scorecard, list[str]]:
        """With notes on the rows. The baseline is the best constant for these rows."""
        found, trained = self.predictions(predictor, workers)
        notes = [*self.notes, *predictor.notes(self.frame), *note_on_trained(trained, len(self.Y))]
        return Scorecard.of_new_rows(found, metric), notes


def _outputs(predictor: Predictor, frame: pd.DataFrame, workers: Workers) -> Floats:
    size, found = chunks.CHUNK_ROWS, []
    starts = range(0, len(frame), size)

    def of(start: int, rows: int = size) -> Floats:
        return predictor.outputs(frame.iloc[start : start + rows])

    with (
        workers.doing(of, max(round(len(frame) / size), 1), lambda: of(0, 1)) as in_order,
        progress("Predicting", only_bar=True, wanted=len(starts) > 1) as advance,
    ):
        for outputs in in_order(starts):
            found.append(outputs)
            advance(len(found), len(starts))
    return np.concatenate(found)


def note_on_trained(trained: int, rows: int) -> list[str]:
    seen = f"The model was trained on {trained:,} of these {counted(rows, 'row')}"
    if trained == rows:
        return [f"Warning: {seen}, so these scores say nothing about new rows."]
    return [f"{seen}. Only the other {rows - trained:,} are scored."] if trained else []


def note_on_weights(layout: Layout) -> list[str]:
    """For a table that has none."""
    return (
        [f"The table has no weights in {layout.weight!r}, so every row counts once."] if layout.weight else []
    )


def note_on_structure(layout: Layout) -> list[str]:
    """For a table that has no times or groups."""
    if not (name := layout.time or layout.group):
        return []
    return [
        f"The table has no values of {name!r}, by which the model's rows were split. The score's "
        "interval takes the rows to be independent, and is too narrow if they are not."
    ]


@dataclass(frozen=True)
class NewTable:
    """The cells of a table, to be read as the model's training table was."""

    predictor: Predictor
    cells: Cells
    options: ReadOptions

    @classmethod
    def open(cls, predictor: Predictor, source: Path | MemoryTable, options: ReadOptions) -> "NewTable":
        return cls(predictor, cells_like(source, Expected(predictor.layout), options), options)

    def has(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.cells.names)

    def rows(self, *, labelled: bool) -> NewRows:
        """All rows, or those that have their targets. Rows of weight 0 are left out, as in training."""
        layout = self.predictor.layout
        table, Y = self._typed(self.predictor.formats, self.predictor.target if labelled else None)
        rows, notes, weights, codes = np.arange(len(Y)), table.notes, None, None
        if (column := self._structure(layout.weight, "numeric", table)) is not None:
            usable, left_out = rows_with_weight(column, np.ones(len(Y), bool))
            rows, notes, weights = rows[usable], notes + left_out, column.to_numpy(float)[usable]
        else:
            notes += note_on_weights(layout)
        name = layout.time or layout.group
        if (column := self._structure(name, None if layout.time else "categorical", table)) is not None:
            codes = pd.factorize(column, sort=True)[0]
        elif labelled:
            notes += note_on_structure(layout)
        times = codes.astype(float) if layout.time and codes is not None else None
        splitter = Splitter(np.zeros(len(Y), int), codes, times).take(rows)
        return NewRows(table.frame.iloc[rows], Y[rows], splitter, weights, notes)

    def column(self, wanted: str, frame: pd.DataFrame, role: str) -> ColumnValues:
        """Any column, for the rows of `frame`: typed as the model reads it, unless its kind is given."""
        name, layout = find_name(wanted, self.cells.names, role), self.predictor.layout
        kinds = declared_kinds(self.cells, self.options)
        if name not in kinds and name_key(name) in (read := {name_key(each): each for each in frame.columns}):
            return frame[read[name_key(name)]]
        if layout.group and name_key(name) == name_key(layout.group):
            kinds.setdefault(name, "categorical")
        options = with_marks_of(layout, self.options)
        return type_cells(pick_columns(self.cells, [name]), options, kinds).frame[name].loc[frame.index]

    def without_odd_targets(self) -> tuple["NewTable", list[str]]:
        """Without the rows whose target is no number, or no class that the model knows; and those targets."""
        target = self.predictor.target

        def read(**changes: Any) -> pd.DataFrame:
            formats = (replace(each, **changes) for each in target.formats)
            return self._typed(dict(zip(target.columns, formats, strict=True)))[0].frame.astype(object)

        written, levels = read(storage="text"), dict(zip(target.columns, target.levels, strict=False))
        known = read(declared="numeric").notna() if target.task == "regression" else written.isin(levels)
        odd = written.mask(known).bfill(axis=1).iloc[:, 0]
        return replace(self, cells=self.cells.without(odd.notna().to_numpy())), odd.dropna().tolist()

    def _typed(self, formats: dict[str, ColumnFormat], target: Target | None = None) -> tuple[Table, Floats]:
        target = target or Target("regression", (), ())
        return type_labelled(self.cells, formats, self.predictor.layout, self.options, target)

    def _structure(self, name: str | None, kind: Kind | None, table: Table) -> "ColumnValues | None":
        """The group, time or weight column for the table's rows. None if it is absent or empty."""
        if name is None or not self.has(name):
            return None
        frame = table.frame
        if name not in frame:
            own = type_cells(pick_columns(self.cells, [name]), self.options, {name: kind} if kind else {})
            frame = own.frame.loc[frame.index]
        return frame[name] if frame[name].notna().any() else None
