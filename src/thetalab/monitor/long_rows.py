"""The labelled rows of a long table, predicted chunk by chunk. What scoring needs goes to disk."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.errors import UserError
from thetalab.base.notes import Notes, tell
from thetalab.base.spool import Records, Spool
from thetalab.base.workers import Workers
from thetalab.data.chunks import ChunkedTable
from thetalab.data.columns.values import ColumnValues, as_numbers, is_categorical
from thetalab.data.dataset import rows_with_weight
from thetalab.data.files import long_tables
from thetalab.data.files.cells import Cells
from thetalab.data.identity.copies import copy_groups
from thetalab.data.identity.row_hashes import cell_bits, earlier_equals
from thetalab.data.matching import type_labelled, with_marks_of
from thetalab.data.names import find_name, name_key
from thetalab.data.options import Kind
from thetalab.data.reading import declared_kinds
from thetalab.evaluation.grouping import Group
from thetalab.evaluation.long_predictions import AnyPredictions, LongPredictions
from thetalab.evaluation.predictions import Predictions
from thetalab.monitor.long_columns import ByColumn, OtherColumn
from thetalab.monitor.new_rows import NewRows, note_on_structure, note_on_trained, note_on_weights
from thetalab.predictor import Predictor
from thetalab.resampling import RunningSample, Splitter

_MOST_FRAMES = 16


@dataclass(frozen=True)
class _Chunk:
    places: Ints
    """Of the usable rows among the chunk's."""
    frame: pd.DataFrame
    Y: Floats
    by: list[ColumnValues]
    weights: "ColumnValues | None"
    structure: "ColumnValues | None"


class LongRows:
    def __init__(
        self, predictor: Predictor, table: ChunkedTable, by: Sequence[str], workers: Workers
    ) -> None:
        self._predictor, self._table = predictor, table
        layout, target = predictor.layout, predictor.target
        self._settled = table.settled(
            predictor.formats | dict(zip(target.columns, target.formats, strict=True))
        )
        self._weight = self._structure(layout.weight, "numeric")
        self._unit = self._structure(layout.time or layout.group, None if layout.time else "categorical")
        self._by = {
            name: ByColumn(f"by {at}", self._column(name)) for at, name in enumerate(dict.fromkeys(by))
        }
        width, held = len(target.labels), float if target.task == "regression" else np.uint8
        fields: list[Any] = [("Y", held, (width,)), ("outputs", float, (width,)), ("is_drawn", bool)]
        fields += [("row", np.int64), ("hash", np.uint64), ("unit", float if layout.time else np.uint64)]
        fields += [
            ("weight", float),
            ("exposure", float),
            *((f"by {at}", float) for at in range(len(self._by))),
        ]
        self._dtype, self._has_units = np.dtype(fields), False
        notes = Notes(table.notes)
        every, frame, columns = self._predicted(workers, notes)
        self.notes = notes.sentences()
        if not every.count:
            raise UserError(" ".join([f"No row of {table.cells.source} can be scored.", *self.notes]))
        self.notes += note_on_weights(layout) * (self._weight is None)
        self.notes += note_on_structure(layout) * (not self._has_units)
        self._spool, trained = self._not_trained_on(every)
        self.notes += note_on_trained(trained, every.count)
        self._mean_weight = sum(each["weight"].sum() for each in self._spool.pieces()) / self._spool.count
        drawn = np.concatenate([each[each["is_drawn"]] for each in self._spool.pieces()])
        frame, self.columns = frame.loc[drawn["row"]], columns.loc[drawn["row"]]
        self._time_edges = _stretches(drawn["unit"], self._spool.count) if layout.time else None
        self._are_copies = not self._has_units and self._equal_rows_are_copies(frame, drawn)
        self.sample = replace(self._predictions(drawn), rows=np.arange(len(drawn)))
        """Of rows drawn at random, which are the `rows` here. They have these `columns` to score by."""
        splitter = Splitter(np.zeros(len(drawn), int), self.sample.groups)
        self.rows = NewRows(frame, self.sample.Y, splitter, self.sample.weights, self.notes)

    def predictions(self, spool: Spool | None = None) -> AnyPredictions:
        """Of all the scored rows, or of a group's. They are held whole if they are few enough."""
        own = spool or self._spool
        if own.count > long_tables.MOST_ROWS or own.count * own.dtype.itemsize > long_tables.MOST_BYTES:
            return LongPredictions(lambda: map(self._predictions, own.pieces()))
        return self._predictions(next(own.pieces(own.count)))

    def groups(self, name: str) -> Iterator[tuple[Group, AnyPredictions]]:
        return ((group, self.predictions(own)) for group, own in self._by[name].split(self._spool))

    def _structure(self, name: str | None, kind: Kind | None) -> OtherColumn | None:
        """The group, time or weight column. None if it is absent, or is weights and empty."""
        table = self._table
        if name is None or name_key(name) not in map(name_key, table.cells.names):
            return None
        if name in self._predictor.formats:
            return OtherColumn(name, table.options)
        found, sample = OtherColumn.of(table, name, kind, table.options), table.sample(name)
        is_empty = kind == "numeric" and found.read(sample, pd.DataFrame(index=sample.rows)).isna().all()
        return None if is_empty else found

    def _column(self, wanted: str) -> OtherColumn:
        table, layout = self._table, self._predictor.layout
        name, kinds = find_name(wanted, table.cells.names, "--by"), declared_kinds(table.cells, table.options)
        read = {name_key(each): each for each in self._predictor.columns}
        if name not in kinds and name_key(name) in read:
            return OtherColumn(read[name_key(name)], table.options)
        if layout.group and name_key(name) == name_key(layout.group):
            kinds.setdefault(name, "categorical")
        return OtherColumn.of(table, name, kinds.get(name), with_marks_of(layout, table.options))

    def _predicted(self, workers: Workers, notes: Notes) -> tuple[Spool, pd.DataFrame, pd.DataFrame]:
        """A record for each usable row. Of those that were drawn, the model's columns and those of `by`."""
        table, spool, rows = self._table, Spool(self._dtype), self._table.chunk_rows()
        others = filter(None, [self._weight, self._unit, *(each.other for each in self._by.values())])
        names = [list(self._settled), *([each.name] for each in others if each.format)]
        most = long_tables.rows_within(
            long_tables.MOST_ROWS, long_tables.MOST_BYTES, table.cells.between(0, 100)
        )
        sample, frames, columns = RunningSample(table.count, most), [], []
        with table.mapped(names, self._read, self._records, rows, workers, "Predicting") as answers:
            for (records, chunk), told in answers:
                notes.add(told)
                for at, (own, values) in enumerate(zip(self._by.values(), chunk.by, strict=True)):
                    records[f"by {at}"] = own.numbers(values)
                self._has_units |= chunk.structure is not None and bool(chunk.structure.notna().any())
                records["is_drawn"] = drawn = np.isin(chunk.places, sample.among_next(rows))
                spool.append(records)
                frames.append(_rows_of(chunk.frame, drawn))
                by = pd.DataFrame(dict(zip(self._by, chunk.by, strict=True)), chunk.frame.index)
                columns.append(_rows_of(by, drawn))
                if len(frames) == _MOST_FRAMES:  # Each takes some room, however few rows it has.
                    frames, columns = [pd.concat(frames)], [pd.concat(columns)]
        return spool, _stacked(frames), _stacked(columns)

    def _read(self, cells: Cells) -> _Chunk:
        predictor, options = self._predictor, self._table.options
        typed, Y = type_labelled(
            cells, predictor.formats, predictor.layout, options, predictor.target, self._settled
        )
        frame, notes, weights = typed.frame, typed.notes, None
        if self._weight:
            weights = self._weight.read(cells, frame)
            usable, left_out = rows_with_weight(weights, np.ones(len(Y), bool), is_part=True)
            frame, Y, weights, notes = frame[usable], Y[usable], weights[usable], notes + left_out
        for note in notes:
            tell(note)
        by = [each.other.read(cells, frame) for each in self._by.values()]
        structure = self._unit.read(cells, frame) if self._unit else None
        return _Chunk(np.searchsorted(cells.rows, frame.index), frame, Y, by, weights, structure)

    def _records(self, chunk: _Chunk) -> tuple[Records, _Chunk]:
        predictor, frame, records = self._predictor, chunk.frame, np.zeros(len(chunk.Y), self._dtype)
        if not len(records):
            return records, chunk
        for note in predictor.surprises.notes(frame, is_part=True):
            tell(note)
        records["row"], records["Y"], records["outputs"] = frame.index, chunk.Y, predictor.outputs(frame)
        records["weight"] = 1 if chunk.weights is None else chunk.weights
        if predictor.target.exposure:
            records["exposure"] = predictor.target.exposure.of(frame)[:, 0]
        if predictor.trained_rows:
            records["hash"] = predictor.trained_rows.hashes_of(frame, chunk.Y, predictor.target)
        if (own := chunk.structure) is not None:
            records["unit"] = _in_time(own) if predictor.layout.time else cell_bits(own)
        return records, chunk

    def _not_trained_on(self, every: Spool) -> tuple[Spool, int]:
        """The rows that the model was not trained on, or all if there are none; and how many it was.

        They are looked for in stretches that could each hold the whole training table.
        """
        if not (known := self._predictor.trained_rows):
            return every, 0
        fresh, size, earlier = (
            Spool(self._dtype),
            max(long_tables.MOST_ROWS, len(known.hashes)),
            np.empty(0, np.uint64),
        )
        for piece in every.pieces(size):
            hashes = np.r_[earlier, piece["hash"]][-size:]  # A short last stretch would show too little.
            fresh.append(piece[~known.trained_at(known.locate_hashes(hashes))[-len(piece) :]])
            earlier = hashes
        return fresh if fresh.count else every, every.count - fresh.count

    def _equal_rows_are_copies(self, frame: pd.DataFrame, drawn: Records) -> bool:
        """They are, unless the drawn rows show that rows of this table are equal by nature."""
        if not (known := self._predictor.trained_rows) or not known.columns:
            return False
        originals = copy_groups(
            frame[list(known.columns)], 1.0 * drawn["Y"], self._predictor.target.task == "regression"
        )
        copies = 0 if originals is None else (originals != np.arange(len(drawn))).sum()
        return bool(2 * copies >= (earlier_equals(drawn["hash"]) > 0).sum())

    def _predictions(self, records: Records) -> Predictions:
        predictor, units = self._predictor, None
        if self._has_units:
            own = records["unit"]
            units = own if self._time_edges is None else self._time_edges.searchsorted(own, side="right")
        elif self._are_copies:
            units = records["hash"]
        Y, outputs = records["Y"].astype(float), records["outputs"].copy()
        groups = None if units is None else (units.astype(np.uint64) % np.uint64(2**61 - 1)).astype(np.int64)
        weights = records["weight"] / self._mean_weight if self._weight else None
        found = Predictions(
            predictor.target.task, records["row"], Y, outputs, predictor.decide(outputs), groups, weights
        )
        exposure = records["exposure"][:, None] if predictor.target.exposure else None
        return replace(found, exposure=exposure, deviance=predictor.deviance, loss=predictor.loss)


def _in_time(column: ColumnValues) -> Floats:
    """Numbers in the order of the times, with missing ones first. Text is ordered by its first letters."""
    if not is_categorical(column):
        return np.nan_to_num(as_numbers(column), nan=-np.inf)
    starts = [int.from_bytes(name.encode()[:32].ljust(32, b"\0")) for name in column.cat.categories]
    return np.array([*map(float, starts), -np.inf])[column.cat.codes.to_numpy()]


def _stretches(times: Floats, rows: int) -> Floats:
    """The times that part so many rows into stretches, of which there are as many as each has rows."""
    count = math.isqrt(rows)
    return np.unique(np.sort(times)[np.arange(1, count) * len(times) // count]) if len(times) else times


def _rows_of(frame: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    return frame[chosen].astype({name: object for name in frame if is_categorical(frame[name])})


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat(frames)
    return frame.astype({name: "category" for name in frames[0] if frames[0][name].dtype == object})
