"""Opening a file of new rows: a short one whole, and a long one so that it can be read in chunks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from thetalab.data.columns.formats import Expected
from thetalab.data.files.cells import Cells, joined
from thetalab.data.files.delimited import delimited_blocks
from thetalab.data.files.sources import file_kind, read_errors, read_file, unpacked
from thetalab.data.files.table_bounds import cut_table
from thetalab.data.options import ReadOptions

# A table within both limits is short. Of a long one, the first rows are kept, within a tenth of each.
MOST_ROWS, MOST_BYTES = 100_000, 64_000_000
_FEWEST_HEAD_ROWS = 200


class LongTable(Protocol):
    count: int
    notes: list[str]
    excerpt: Cells
    """Some of its rows, among them the first, under the file's names. Its columns know their `places`."""

    def sample(self, place: int) -> Cells:
        """Cells of one column, which show every way in which it is written."""

    def chunks(self, places: list[int], size: int) -> Iterator[Callable[[], Cells]]:
        """For each chunk of rows in turn, what makes its cells in these columns, in any process."""


@dataclass(frozen=True)
class _Size:
    rows: int = 0
    bytes: float = 0

    def after(self, cells: Cells) -> "_Size":
        return _Size(self.rows + len(cells.rows), self.bytes + cells.size)

    @property
    def is_long(self) -> bool:
        return self.rows > MOST_ROWS or self.bytes > MOST_BYTES


def rows_within(rows: int, size: float, first: Cells) -> int:
    """At most so many rows, and only as many as fill about `size` bytes if they are like the first ones."""
    return max(min(rows, int(size * len(first.rows) / max(first.size, 1))), 1)


@contextmanager
def open_table(
    source: Path, options: ReadOptions, expected: Expected, advance: Callable[[int], None]
) -> Iterator[Cells | LongTable]:
    """Only text and Parquet can be read in part. `advance` hears how many rows have been looked at."""
    with unpacked(source) as path:
        with read_errors(source):
            kind = file_kind(path)
            if kind == "parquet":
                table = _open_parquet(path, options, advance)
            elif kind in ("text", "gzip"):
                blocks = partial(delimited_blocks, path, options, compressed=kind == "gzip")
                table = _open_text(blocks, options, expected, advance)
            else:
                table = cut_table(read_file(path, options), options, expected)
        yield table


def _open_text(
    blocks: Callable[[], Iterator[Cells]],
    options: ReadOptions,
    expected: Expected,
    advance: Callable[[int], None],
) -> Cells | LongTable:
    first, size = [], _Size()
    for block in blocks():
        first.append(block)
        if (size := size.after(block.without(block.empty_rows()))).is_long:
            break
    else:
        return cut_table(joined(first), options, expected)
    from thetalab.data.files.long_text import LongText

    head_rows = _head_rows(first[0])
    first.clear()
    table = LongText(blocks, head_rows, options, expected, advance)
    return table if table.count else replace(table.excerpt, notes=table.notes)


def _open_parquet(path: Path, options: ReadOptions, advance: Callable[[int], None]) -> Cells | LongTable:
    from thetalab.data.files.long_parquet import LongParquet, row_count

    if (rows := row_count(path)) > _FEWEST_HEAD_ROWS:
        first = LongParquet(path, _FEWEST_HEAD_ROWS, advance).excerpt
        if _Size(rows, first.size * rows / len(first.rows)).is_long:
            return LongParquet(path, _head_rows(first), advance)
    return read_file(path, options)


def _head_rows(first: Cells) -> int:
    return max(rows_within(MOST_ROWS // 10, MOST_BYTES / 10, first), _FEWEST_HEAD_ROWS)
