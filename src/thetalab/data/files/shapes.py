"""A small sample of a long column that shows every way in which its cells are written.

A cell's shape is its text with every digit as 9, but for what can tell a decimal mark or an order of dates:
a leading zero, and two digits that are too many for a month or for a day.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Ints
from thetalab.data.files.cells import Cells, Column, joined

# Free text has a new shape in every cell, and no numbers or dates to tell about.
_MOST_SHAPES = 1000
_ZERO, _NINE, _NO_MONTH, _NO_DAY = b"0912"


class ShapeSample:
    """One column's first rows, and below them its first cell of each other shape."""

    def __init__(self, head: Cells) -> None:
        self._parts = [head]
        self._shapes: set[bytes] = set()
        self._new_among(head.columns[0])

    def add(self, cells: Cells, place: int) -> None:
        """The column is at this `place` among these later rows."""
        if len(new := self._new_among(cells.columns[place])):
            self._parts.append(cells.with_columns([place]).taken(new))

    def cells(self) -> Cells:
        return joined(self._parts)

    def _new_among(self, column: Column) -> Ints:
        if len(self._shapes) >= _MOST_SHAPES or not holds_text(column.type) or not len(column):
            return np.empty(0, int)
        shapes = _shapes(column)
        distinct = pc.unique(shapes).to_pylist()
        new = [each for each in distinct if each not in self._shapes][: _MOST_SHAPES - len(self._shapes)]
        self._shapes.update(new)
        return np.asarray(pc.index_in(pa.array(new, shapes.type), shapes)) if new else np.empty(0, int)


def holds_text(held: "pa.DataType") -> bool:
    return str(held.value_type if pa.types.is_dictionary(held) else held).startswith(
        ("string", "large_string")
    )


def _shapes(column: Column) -> Column:
    """It works on the bytes of all cells at once, which is ten times as fast as a regular expression."""
    texts = pa.concat_arrays(column.cast(pa.large_string()).fill_null("").chunks)
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1)
    signs = np.frombuffer(data, np.uint8, starts[-1])
    values = np.pad(signs - np.uint8(_ZERO), (0, 2), constant_values=10)
    is_digit = values < 10
    goes_on = np.r_[False, is_digit[1:] & is_digit[:-1]]
    goes_on[starts] = False
    first = is_digit[:-2] & ~goes_on[:-2]
    two_digits = (first & goes_on[1:-1] & ~goes_on[2:]) * (10 * values[:-2] + values[1:-1])
    shapes = signs + is_digit[:-2] * (np.uint8(_NINE) - signs)
    shapes[first & (signs == _ZERO)] = _ZERO
    shapes[two_digits > 12] = _NO_MONTH
    shapes[two_digits > 31] = _NO_DAY
    return pa.Array.from_buffers(pa.large_binary(), len(texts), [None, offsets, pa.py_buffer(shapes)])
