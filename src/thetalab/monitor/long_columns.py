"""The columns of a long table that say how its rows belong together, and what to score them by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.spool import Records, Spool
from thetalab.data.chunks import ChunkedTable
from thetalab.data.columns.categories import merged_spellings
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.raw_column import USUAL_MARKS, RawColumn
from thetalab.data.columns.values import ColumnValues, as_numbers, is_categorical
from thetalab.data.files.cells import Cells
from thetalab.data.options import Kind, ReadOptions
from thetalab.data.reading import pick_columns, read_column, type_cells
from thetalab.evaluation.grouping import MISSING, Group, category_groups, number_groups

# Later values of a column to score by are all in the group of its rarer values.
_MOST_NAMES = 100_000


@dataclass(frozen=True)
class OtherColumn:
    """A column beside the model's. Without a format of its own, it is typed as the model reads it."""

    name: str
    options: ReadOptions
    format: ColumnFormat | None = None

    @classmethod
    def of(cls, table: ChunkedTable, name: str, kind: Kind | None, options: ReadOptions) -> Self:
        found = type_cells(table.sample(name), options, {name: kind} if kind else {}).formats[name]
        # Spellings are merged once all have been counted.
        marks = tuple(USUAL_MARKS & found.categories)
        return cls(name, options, replace(found, spellings=marks, missing_category=None))

    def read(self, cells: Cells, frame: pd.DataFrame) -> ColumnValues:
        if (own := self.format) is None:
            return frame[self.name]
        column = RawColumn(pick_columns(cells, [self.name]), self.name, self.options, own.declared, own, own)
        return pd.Series(read_column(column).values, cells.rows, name=self.name).loc[frame.index]


class ByColumn:
    """A column to score by, as numbers. A category's is its place among those that have come."""

    def __init__(self, field: str, other: OtherColumn) -> None:
        self.other, self._field = other, field
        self._codes: dict[str, int] = {}
        self._kind = ""

    def numbers(self, values: ColumnValues) -> Floats:
        self._kind = "text" if is_categorical(values) else values.dtype.kind
        if not is_categorical(values):
            return as_numbers(values)
        codes, names = pd.factorize(values)
        for name in names.tolist():
            if len(self._codes) < _MOST_NAMES:
                self._codes.setdefault(name, len(self._codes))
        return np.array([*(self._codes.get(name, _MOST_NAMES) for name in names.tolist()), np.nan])[codes]

    def split(self, spool: Spool) -> Iterator[tuple[Group, Spool]]:
        def known() -> Iterator[Floats]:
            for piece in spool.pieces():
                yield piece[self._field][~np.isnan(piece[self._field])]

        edges: Floats
        if self._kind == "text":
            groups, places = self._categories(known())
            edges = np.arange(1, len(places)).astype(float)
        else:
            groups, edges = number_groups(known, dated=self._kind == "M")
            places = np.arange(len(edges) + 1)

        def codes(piece: Records) -> Ints:
            values = piece[self._field]
            return np.where(np.isnan(values), len(groups), places[edges.searchsorted(values, side="right")])

        pairs = zip([*groups, MISSING], spool.split(codes, len(groups) + 1), strict=True)
        return ((group, own) for group, own in pairs if own.count)

    def _categories(self, known: Iterator[Floats]) -> tuple[list[Group], Ints]:
        names, counts = list(self._codes), np.zeros(len(self._codes) + 1, int)
        for piece in known:
            counts += np.bincount(piece.astype(int), minlength=len(counts))
        if self.other.format:
            names = merged_spellings(names, counts[:-1].tolist(), self.other.options.keep_case)
        codes, merged = pd.factorize(pd.Index(names, dtype=str), sort=True)
        totals = np.bincount(codes, counts[:-1], len(merged)).astype(int)
        groups, places = category_groups(merged, totals, has_more=bool(counts[-1]))
        return groups, places[np.r_[codes, len(merged)]]
