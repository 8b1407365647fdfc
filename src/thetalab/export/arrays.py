"""The few operations on rows into which a predictor is translated, and which ONNX and SQL each carry out.

No value is ever NaN or NULL, and no operation is asked for outside its domain, because databases disagree
about the first and raise errors on the second.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.formats import ColumnFormat
from thetalab.models.trees.walking import Nodes

Operation: TypeAlias = Callable[..., Any]
"""A function of NumPy that works cell by cell, such as `np.add` or `np.where`."""
Operand: TypeAlias = "Array | Floats | Ints | float"

NEUTRAL: dict[Operation, float] = {
    np.add: 0,
    np.subtract: 0,
    np.multiply: 1,
    np.divide: 1,
    np.maximum: -np.inf,
    np.minimum: np.inf,
}
"""The second operands that leave the first as it is."""


@dataclass(frozen=True, eq=False)
class Array:
    """A matrix of numbers or of truths, with a row for each example, that a program will work out."""

    program: "Program"
    handle: Any
    """What the program knows it by."""
    width: int

    __array_ufunc__ = None  # So that NumPy leaves `constants * array` to this class.

    def apply(self, operation: Operation, *others: Operand) -> "Array":
        return self.program.apply(operation, self, *others)

    def __add__(self, other: Operand) -> "Array":
        return self.apply(np.add, other)

    def __sub__(self, other: Operand) -> "Array":
        return self.apply(np.subtract, other)

    def __rsub__(self, other: float) -> "Array":
        return self.program.apply(np.subtract, other, self)

    def __mul__(self, other: Operand) -> "Array":
        return self.apply(np.multiply, other)

    def __truediv__(self, other: Operand) -> "Array":
        return self.apply(np.divide, other)

    def __floordiv__(self, other: float) -> "Array":
        return (self / other).apply(np.floor)

    def __neg__(self) -> "Array":
        return self.apply(np.negative)

    def __abs__(self) -> "Array":
        return self.apply(np.abs)

    def __gt__(self, other: Operand) -> "Array":
        return self.apply(np.greater, other)

    def __ge__(self, other: Operand) -> "Array":
        return self.apply(np.greater_equal, other)

    def __lt__(self, other: Operand) -> "Array":
        return self.apply(np.less, other)

    def __and__(self, other: "Array") -> "Array":
        return self.apply(np.logical_and, other)

    def __or__(self, other: "Array") -> "Array":
        return self.apply(np.logical_or, other)

    def __invert__(self) -> "Array":
        return self.apply(np.logical_not)

    def __matmul__(self, matrix: Floats) -> "Array":
        return self.program.multiply(self, np.asarray(matrix, float))

    def __getitem__(self, columns: "int | slice | Sequence[int] | Ints") -> "Array":
        """These columns. One column is still a matrix."""
        every = np.arange(self.width)
        chosen = every[columns] if isinstance(columns, slice) else np.array(columns, int).ravel()
        return self if np.array_equal(chosen, every) else self.program.take(self, chosen)

    def equals(self, other: Operand) -> "Array":
        return self.apply(np.equal, other)

    def at_least(self, low: Operand) -> "Array":
        return self.apply(np.maximum, low)

    def at_most(self, high: Operand) -> "Array":
        return self.apply(np.minimum, high)

    def clip(self, low: Operand, high: Operand) -> "Array":
        return self.at_least(low).at_most(high)

    def choose(self, if_true: Operand, if_false: Operand) -> "Array":
        return self.apply(np.where, if_true, if_false)

    def as_number(self) -> "Array":
        """1 for true, and 0 for false."""
        return self.apply(np.float64)

    def exp(self) -> "Array":
        return self.apply(np.exp)

    def total(self, width: int = 1) -> "Array":
        """The sum of its blocks of `width` columns."""
        return self if width == self.width else self.program.reduce(np.add, self, width)

    def largest(self) -> "Array":
        return self if self.width == 1 else self.program.reduce(np.maximum, self, 1)


class Trees(NamedTuple):
    """As in `TreesModel`, but every root asks a question, and `values` has a row for each node."""

    nodes: Nodes
    columns: Ints
    thresholds: Floats
    values: Floats


class Codes(NamedTuple):
    """A text's code, by the text itself, or else by the text in small letters."""

    exact: dict[str, int]
    lowered: dict[str, int]
    otherwise: int


class Program(ABC):
    """Takes down the operations, in a language of its own."""

    def __init__(self) -> None:
        self.faults: dict[str, Array] = {}
        """The rows that `predict` would refuse, under a sentence that says why."""

    def apply(self, operation: Operation, *operands: Operand) -> Array:
        """Constants have a value for each column or one for all. One column stands for many alike."""
        first, last = operands[0], operands[-1]
        widths = [(each.width,) if isinstance(each, Array) else np.shape(each) for each in operands]
        (width,) = np.broadcast_shapes(*widths)
        is_neutral = (
            operation in NEUTRAL and not isinstance(last, Array) and np.all(last == NEUTRAL[operation])
        )
        if is_neutral and isinstance(first, Array) and first.width == width:
            return first
        return Array(self, self._apply(operation, operands, width), width)

    def join(self, parts: Sequence[Array]) -> Array:
        """Side by side."""
        filled = [part for part in parts if part.width]
        return (
            filled[0] if len(filled) == 1 else Array(self, self._join(filled), sum(a.width for a in filled))
        )

    @abstractmethod
    def _apply(self, operation: Operation, operands: Sequence[Operand], width: int) -> Any: ...

    @abstractmethod
    def _join(self, parts: Sequence[Array]) -> Any: ...

    @abstractmethod
    def numbers(self, columns: Sequence[str], marks: Sequence[str]) -> tuple[Array, Array]:
        """The table's cells, and which are finite. Only those may be used. `marks` stand for missing ones."""

    @abstractmethod
    def codes(self, columns: dict[str, Codes]) -> Array:
        """The code of each column's text, spaces at its ends aside. A missing text is an empty one."""

    @abstractmethod
    def moment(self, column: str, format: ColumnFormat, missing: Array) -> tuple[Array, Array]:
        """Year, month, day, hour, minute and second, and which rows were read. The rest are 1970-01-01."""

    @abstractmethod
    def take(self, array: Array, columns: Ints) -> Array: ...

    @abstractmethod
    def multiply(self, array: Array, matrix: Floats) -> Array: ...

    @abstractmethod
    def reduce(self, operation: Operation, array: Array, width: int) -> Array:
        """The sum or the maximum of its blocks of `width` columns."""

    @abstractmethod
    def look_up(self, places: Array, tables: Sequence[Floats | Ints]) -> Array:
        """For each column of places, that row of its own table, side by side. The tables are equally wide."""

    @abstractmethod
    def places(self, column: Array, known: Floats) -> Array:
        """Each number's place among the rising `known` ones, or one past the last."""

    @abstractmethod
    def by_key(self, keys: Array, tables: Sequence[tuple[Floats, Floats]]) -> Array:
        """For each column of whole numbers, the value in its table of rising keys and values, or else 0."""

    @abstractmethod
    def leaves(self, X: Array, trees: Trees) -> Array:
        """A column for each tree, with the one value of the leaf that the row reaches."""

    @abstractmethod
    def sum_of_trees(self, X: Array, trees: Trees) -> Array: ...

    def roughly(self, function: Callable[[Array], Array], X: Array) -> Array:
        """function(X), of which six digits are enough."""
        return function(X)

    def kernel_sums(
        self,
        rows: Array,
        cells: Array | None,
        columns: Floats,
        kernel: Callable[[Array], Array],
        weights: Floats,
    ) -> Array:
        """kernel(row @ columns[cell]) @ weights[cell], for each row and its cell."""
        raise NotImplementedError
