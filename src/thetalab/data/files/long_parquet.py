"""A Parquet file that is too long to hold, read a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from thetalab.data.files.cells import Cells, matches, text_of
from thetalab.data.files.shapes import ShapeSample, holds_text
from thetalab.data.files.typed_tables import UNNAMED_INDEX, table_cells
from thetalab.data.names import tidy

# Without a buffer of its own, Arrow reads a whole row group, which may be the whole file.
_BUFFER_BYTES = 2**18


class LongParquet:
    def __init__(self, path: Path, head_rows: int, advance: Callable[[int], None]) -> None:
        """`advance` hears how many rows have been read."""
        self._path, self._head_rows, self._advance = path, head_rows, advance
        _, head = next(tables(path, head_rows))
        self._schema, self.count = head.schema, row_count(path)
        self.notes: list[str] = []
        cells = _cells(head, path.name, 0)
        self._names = cells.names
        self.excerpt = replace(cells, places=list(range(len(cells.columns))))

    def sample(self, place: int) -> Cells:
        """Numbers and dates of a type of their own have one reading, so the first that are there will do."""
        head = self.excerpt.with_columns([place])
        if not holds_text(head.columns[0].type):
            later = (chunk() for chunk in self.chunks([place], self._head_rows))
            return next(filter(_holds_a_value, chain([head], later)), head)
        found = ShapeSample(replace(head, originals=[]))
        for chunk in self.chunks([place], self._head_rows):
            if (cells := chunk()).rows[0] > self._head_rows:
                found.add(replace(cells, originals=[]), 0)
                self._advance(int(cells.rows[-1]))
        return found.cells()

    def chunks(self, places: list[int], size: int) -> Iterator[Callable[[], Cells]]:
        names = [self._names[place] for place in places]
        fields = [
            name for name in self._schema.names if tidy(name) in names or name.startswith(UNNAMED_INDEX)
        ]
        for start, table in tables(self._path, size, fields):
            yield partial(_cells, table, self._path.name, start, names)


def _holds_a_value(cells: Cells) -> bool:
    return not matches(text_of(cells.columns[0]), "|nan").all()


def row_count(path: Path) -> int:
    with path.open("rb") as file:
        return int(pyarrow.parquet.read_metadata(file).num_rows)


def tables(path: Path, size: int, fields: list[str] | None = None) -> Iterator[tuple[int, Any]]:
    """Tables of `size` rows, whatever the file's row groups are, each after the number of rows above it."""
    with path.open("rb") as file:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        start, waiting = 0, []
        for batch in parquet.iter_batches(size, columns=fields, use_threads=False):
            waiting.append(batch)
            if (table := pa.Table.from_batches(waiting)).num_rows >= size:
                yield start, table.slice(0, size)
                start, waiting = start + size, table.slice(size).to_batches()
        if sum(map(len, waiting)):
            yield start, pa.Table.from_batches(waiting)


def _cells(table: Any, source: str, start: int, names: list[str] | None = None) -> Cells:
    cells = replace(table_cells(table, source), rows=start + 1 + np.arange(len(table)), from_file=True)
    return cells if names is None else cells.with_columns(list(map(cells.names.index, names)))
