"""A text file that is too long to hold. It is read twice, a block at a time.

The first reading keeps an excerpt: the first rows, the last ones, and those between that could change what
the table is taken to be. The rules for a whole table are applied to that, and the second reading obeys them.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from thetalab.base.arrays import Ints, Mask
from thetalab.base.errors import UserError
from thetalab.base.notes import Notes
from thetalab.data.columns.formats import Expected
from thetalab.data.files.cells import Cells, holds, joined
from thetalab.data.files.shapes import ShapeSample
from thetalab.data.files.summary_rows import LAST_ROWS, Runs, may_be_summaries, without_summaries
from thetalab.data.files.table_bounds import Top, check_lengths, named
from thetalab.data.options import ReadOptions, option

_MOST_SUMMARIES = 10_000


class LongText:
    def __init__(
        self,
        blocks: Callable[[], Iterator[Cells]],
        head_rows: int,
        options: ReadOptions,
        expected: Expected,
        advance: Callable[[int], None],
    ) -> None:
        """`blocks` reads the file anew. `advance` hears how many rows have been read."""
        self._blocks, self._options, self._expected = blocks, options, expected
        self._top = Top.of(self._head(head_rows), options, expected)
        found, notes = _Excerpt(head_rows), Notes()
        for body in self._bodies():
            found.add(body)
            notes.add(body.notes)
            advance(found.count)
        rows = replace(found.cells(), notes=[], filled_rows=body.filled_rows)
        kept, runs = rows, Runs(rows, self._bodies)
        if options.skip_footer != 0:
            kept = without_summaries(rows, self._top.header, options, expected, runs.figures)
        self._gone: Ints = np.setdiff1d(rows.rows, kept.rows)
        if found.summaries > _MOST_SUMMARIES and len(self._gone) > LAST_ROWS:
            raise UserError(
                f"{rows.source} has too many subtotals to check, first row {self._gone[0]}. Remove them, "
                f"or if they are data use {option('skip_footer', 0)}."
            )
        notes.add(kept.notes)
        self._samples, self._width = found.samples, len(rows.columns)
        self.count = found.count - len(self._gone)
        self.notes = [*self._top.notes, *notes.sentences()]
        kept = replace(kept, notes=[], places=list(range(self._width)))
        self.excerpt = named(kept, self._top.header, options)

    def sample(self, place: int) -> Cells:
        cells = self._samples[place].cells()
        return cells.without(np.isin(cells.rows, self._gone))

    def chunks(self, places: list[int], size: int) -> Iterator[Callable[[], Cells]]:
        waiting: list[Cells] = []
        for body in self._bodies():
            body = replace(body.widened(self._width), notes=[], filled_rows=None)
            body = body.without(np.isin(body.rows, self._gone))
            # The excerpt has shown the lengths to be right, but not whether all that lies beyond is a remark.
            check_lengths(replace(body, excerpt=self.excerpt), 0, max(self.excerpt.places) + 1, self._options)
            rows = joined([*waiting, body.with_columns(places)])
            while len(rows.rows) >= size:
                yield partial(replace, rows.taken(np.arange(size)))
                rows = replace(rows.between(size), notes=[])
            waiting = [rows]
        if len(rows.rows):
            yield partial(replace, rows.taken(np.arange(len(rows.rows))))

    def _head(self, count: int) -> Cells:
        """The file as far as its first `count` rows that hold something, whatever the blocks' size."""
        parts = []
        for block in self._after_skipping():
            filled = np.flatnonzero(~block.empty_rows())
            parts.append(block.between(0, filled[count - 1] + 1 if len(filled) >= count else None))
            if (count := count - len(filled)) <= 0:
                break
        return joined(parts)

    def _after_skipping(self) -> Iterator[Cells]:
        return (block.without(block.rows <= (self._options.skip_rows or 0)) for block in self._blocks())

    def _bodies(self) -> Iterator[Cells]:
        """The rows below the header. Each piece has its own notes, and the last has any footer."""
        top, options = self._top, self._options
        blocks = (top.without_comments(block, self._expected) for block in self._after_skipping())
        for piece, is_last in _with_long_last(blocks, (options.skip_footer or 0) + 2 * LAST_ROWS):
            yield top.body(replace(piece, notes=[]), options, self._expected, is_last=is_last)


def _with_long_last(blocks: Iterable[Cells], least: int) -> Iterator[tuple[Cells, bool]]:
    """Each block and whether it is the last, which is joined from enough to hold so many filled rows."""
    waiting: deque[tuple[Cells, int]] = deque()
    filled = 0
    for block in blocks:
        waiting.append((block, own := int((~block.empty_rows()).sum())))
        filled += own
        while filled - waiting[0][1] >= least:
            first, own = waiting.popleft()
            filled -= own
            yield first, False
    yield joined([block for block, _ in waiting]), True


class _Excerpt:
    """It takes a table's rows piece by piece, and keeps the ends and the rows that are unlike those above."""

    def __init__(self, head_rows: int) -> None:
        self.count = self.summaries = 0
        self.samples: list[ShapeSample] = []
        self._head_rows, self._follows_summary = head_rows, False
        self._parts: list[Cells] = []
        self._tail: list[Cells] = []
        self._lengths: set[int] = set()
        self._filled_columns: set[int] = set()

    def add(self, body: Cells) -> None:
        self._tail = [_last_rows(joined([*self._tail, _last_rows(body)]))]
        if not len(body.rows):
            return
        in_head = max(self._head_rows - self.count, 0)
        kept = np.arange(len(body.rows)) < in_head
        kept |= self._first_of_their_kind(body) | self._at_summaries(body)
        if kept.any():
            self._parts.append(body.taken(np.flatnonzero(kept)))
        self.count += len(body.rows)
        if self.count >= self._head_rows:
            self._sample(body.between(in_head))

    def cells(self) -> Cells:
        (tail,) = self._tail
        if not self.count:
            return tail
        cells = joined([*(each.without(each.rows >= tail.rows[0]) for each in self._parts), tail])
        self._sample(cells.between(0, 0))
        return cells

    def _sample(self, later: Cells) -> None:
        if len(later.columns) > len(self.samples):
            head = joined(self._parts).between(0, self._head_rows).widened(len(later.columns))
            new = range(len(self.samples), len(later.columns))
            self.samples += [ShapeSample(head.with_columns([place])) for place in new]
        for place in range(len(later.columns)):
            self.samples[place].add(later, place)

    def _first_of_their_kind(self, body: Cells) -> Mask:
        """The first row of each length, and the first with something in each column."""
        first, filled = np.zeros(len(body.rows), bool), np.flatnonzero(~body.empty_rows())
        for length, at in zip(*np.unique(body.lengths[filled], return_index=True), strict=True):
            first[filled[at]] = length not in self._lengths
            self._lengths.add(length)
        for place in set(range(len(body.columns))) - self._filled_columns:
            if not (empty := holds(body.columns[place], "")).all():
                first[empty.argmin()] = True
                self._filled_columns.add(place)
        return first

    def _at_summaries(self, body: Cells) -> Mask:
        """The rows that are labelled like totals, and those that begin the runs of data below them."""
        if self.summaries > _MOST_SUMMARIES + 1:
            return np.zeros(len(body.rows), bool)
        labelled = may_be_summaries(body)
        marks = np.r_[
            self._follows_summary, labelled & (self.summaries + labelled.cumsum() <= _MOST_SUMMARIES)
        ]
        self.summaries, self._follows_summary = self.summaries + int(labelled.sum()), marks[-1]
        return np.asarray(marks[1:] | marks[:-1])


def _last_rows(cells: Cells) -> Cells:
    return cells.between(max(len(cells.rows) - 2 * LAST_ROWS, 0))
