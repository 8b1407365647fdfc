"""A file of new rows in chunks, all of which are read in the one way that the whole table shows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.messages import progress
from thetalab.base.notes import Notes, gathering
from thetalab.base.workers import Workers
from thetalab.data.columns.formats import ColumnFormat, Expected, Layout
from thetalab.data.columns.raw_column import RawColumn
from thetalab.data.files.cells import Cells
from thetalab.data.files.long_tables import LongTable, open_table, rows_within
from thetalab.data.files.sources import read_errors
from thetalab.data.matching import named_like, with_marks_of
from thetalab.data.options import ReadOptions
from thetalab.data.reading import pick_columns, read_columns

R = TypeVar("R")
T = TypeVar("T")

CHUNK_ROWS, _CHUNK_BYTES = 2**14, 4_000_000


@dataclass(frozen=True)
class ChunkedTable:
    source: Path
    cells: Cells
    """Under the model's names: all the rows, or a long table's excerpt."""
    long: LongTable | None
    layout: Layout
    options: ReadOptions

    @property
    def count(self) -> int:
        return self.long.count if self.long else len(self.cells.rows)

    @property
    def notes(self) -> list[str]:
        return self.long.notes if self.long else self.cells.notes

    def chunk_rows(self, most: int | None = None) -> int:
        """It depends on the table alone. BLAS rounds a ragged end differently, so it is a power of two."""
        rows = rows_within(min(most or CHUNK_ROWS, CHUNK_ROWS), _CHUNK_BYTES, self.cells.between(0, 100))
        return 1 << (rows.bit_length() - 1)

    def sample(self, name: str) -> Cells:
        """Cells that show every way in which this column is written."""
        picked = pick_columns(self.cells, [name])
        if not self.long:
            return picked
        with read_errors(self.source):
            return self._as_part(self.long.sample(picked.places[0]), [name])

    def settled(self, formats: dict[str, ColumnFormat]) -> dict[str, ColumnFormat]:
        """How this table writes the model's columns: their decimal marks, units and orders of dates."""
        pick_columns(self.cells, list(formats))  # It names all the absent ones at once.
        options = with_marks_of(self.layout, self.options)
        columns = [
            RawColumn(self.sample(name), name, options, known.declared, known)
            for name, known in formats.items()
            if known.storage != "text"
        ]
        return formats | {name: typed.format for name, typed in read_columns(columns).items()}

    @contextmanager
    def mapped(
        self,
        columns: Sequence[list[str]],
        read: Callable[[Cells], R],
        work: Callable[[R], T],
        rows: int,
        workers: Workers,
        description: str,
    ) -> Iterator[Iterator[tuple[T, Notes]]]:
        """Yield `work(read(chunk))` for each chunk of so many `rows` in order, with the notes that they told.

        `columns` are the lists of names that `read` picks. Whatever is wrong with a row,
        `read` must find it by that row alone.
        """
        wanted = {place for names in columns for place in pick_columns(self.cells, names).places}
        places = [at for at, place in enumerate(self.cells.places) if place in wanted]
        used, chunks = self.cells.with_columns(places), max(round(self.count / rows), 1)

        def on_chunk(make: Callable[[], Cells]) -> tuple[int, T, Notes]:
            cells = replace(make(), names=used.names)
            cells = self._as_part(cells, used.names) if self.long else cells
            with gathering() as notes:
                notes.add(cells.notes)
                try:
                    found = read(replace(cells, notes=[]))
                except UserError:
                    self._refuse(cells, read)
                    raise
                return len(cells.rows), work(found), notes

        def counted(answers: Iterator[tuple[int, T, Notes]]) -> Iterator[tuple[T, Notes]]:
            done = 0
            for count, answer, notes in answers:
                advance(done := done + count, self.count)
                yield answer, notes
            if done != self.count:
                raise UserError(f"{self.source} changed while it was being read.")

        first_row = partial(replace, used.taken(np.arange(min(self.count, 1))), notes=[])
        with (
            workers.doing(on_chunk, chunks, partial(on_chunk, first_row)) as in_order,
            progress(description, only_bar=True, wanted=self.count > rows) as advance,
        ):
            yield counted(in_order(self._chunks(used, rows)))

    def _chunks(self, used: Cells, rows: int) -> Iterator[Callable[[], Cells]]:
        if self.long:
            with read_errors(self.source):
                yield from self.long.chunks(used.places, rows)
        elif self.count <= rows:
            yield partial(replace, used, notes=[])
        else:
            for start in range(0, self.count, rows):
                yield partial(replace, used.taken(np.arange(start, min(start + rows, self.count))), notes=[])

    def _as_part(self, cells: Cells, names: list[str]) -> Cells:
        return replace(cells, names=names, excerpt=self.cells)

    def _refuse(self, chunk: Cells, read: Callable[[Cells], object]) -> None:
        """Raise an error that does not depend on where the chunks end: the whole table's, or one row's."""
        if not self.long:
            read(self.cells)
            return
        rows = np.arange(len(chunk.rows))
        while len(rows) > 1:
            earlier, rows = np.array_split(rows, 2)
            try:
                read(chunk.taken(earlier))
            except UserError:
                rows = earlier
        try:
            read(chunk.taken(rows))
        except UserError as error:
            raise UserError(f"{error} The rows below it were not checked.") from None


@contextmanager
def open_chunked(source: Path, expected: Expected, options: ReadOptions) -> Iterator[ChunkedTable]:
    with ExitStack() as stack:
        with progress("Reading", only_bar=True) as advance:
            table = stack.enter_context(
                open_table(source, options, expected, lambda rows: advance(rows, None))
            )
        if isinstance(table, Cells):
            cells, long = replace(table, places=list(range(len(table.columns)))), None
        else:
            cells, long = table.excerpt, table
        yield ChunkedTable(
            source, named_like(cells, expected.layout, options), long, expected.layout, options
        )
