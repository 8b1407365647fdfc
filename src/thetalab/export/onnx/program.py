"""The operations of `export.arrays` as ONNX nodes, on tensors of shape (rows, width)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import onnx
from scipy.special import expit

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.formats import ColumnFormat
from thetalab.export.arrays import Array, Codes, Operand, Operation, Program, Trees
from thetalab.export.onnx.builder import BOOL, DOUBLE, FLOAT, INT, Builder
from thetalab.export.onnx.moments import read_moment
from thetalab.export.onnx.trees import tree_ensemble

_OF_NUMBERS: dict[Operation, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.negative: "Neg",
    np.abs: "Abs",
    np.sign: "Sign",
    np.maximum: "Max",
    np.minimum: "Min",
    np.floor: "Floor",
    np.sqrt: "Sqrt",
    np.power: "Pow",
    np.exp: "Exp",
    expit: "Sigmoid",
    np.log: "Log",
    np.sin: "Sin",
    np.tanh: "Tanh",
}
_COMPARISONS: dict[Operation, str] = {
    np.equal: "Equal",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.less: "Less",
}
_OF_TRUTHS: dict[Operation, str] = {np.logical_and: "And", np.logical_or: "Or", np.logical_not: "Not"}


class OnnxProgram(Program):
    def __init__(self, builder: Builder, texts: Sequence[str] = (), precision: int = DOUBLE) -> None:
        """`texts` names the builder's inputs that are strings."""
        super().__init__()
        self.builder, self._node, self._texts, self._precision = builder, builder.node, list(texts), precision

    def floats(self, operand: Operand) -> str:
        if isinstance(operand, Array):
            return self.builder.cast(operand.handle, self._precision)
        return self.builder.constant(np.asarray(operand, float if self._precision == DOUBLE else np.float32))

    def roughly(self, function: Callable[[Array], Array], X: Array) -> Array:
        """The runtime multiplies matrices several times as fast in single precision."""
        return replace(function(replace(X, program=OnnxProgram(self.builder, precision=FLOAT))), program=self)

    def _apply(self, operation: Operation, operands: Sequence[Operand], width: int) -> str:
        truths = [each.handle for each in operands if isinstance(each, Array)]
        if operation is np.float64:
            return self.floats(operands[0])
        if operation is np.where:
            return self._node("Where", truths[0], *map(self.floats, operands[1:]), type=self._precision)
        if operation in _OF_TRUTHS:
            return self._node(_OF_TRUTHS[operation], *truths)
        if operation in _COMPARISONS:
            return self._node(_COMPARISONS[operation], *map(self.floats, operands), type=BOOL)
        return self._node(_OF_NUMBERS[operation], *map(self.floats, operands))

    def _join(self, parts: Sequence[Array]) -> str:
        if not parts:  # No output comes to need an array without columns.
            return self.builder.constant(np.empty((0, 0)))
        are_truths = self.builder.types[parts[0].handle] == BOOL
        return self._node("Concat", *(a.handle if are_truths else self.floats(a) for a in parts), axis=1)

    def numbers(self, columns: Sequence[str], marks: Sequence[str]) -> tuple[Array, Array]:
        cells = self.join([Array(self, name, 1) for name in columns])
        return cells, abs(cells) < np.inf

    @cached_property
    def _trimmed(self) -> str:
        """With a last row of words, since splitting and lowering fail where there is none."""
        texts = self._node("Concat", *self._texts, axis=1)
        padded = self._node("Concat", texts, np.full((1, len(self._texts)), "x"), axis=0)
        return self._node("Flatten", self._node("StringSplit", padded, maxsplit=0))  # No split at all trims.

    def _padded_texts(self, columns: Iterable[str]) -> str:
        return self._node("Gather", self._trimmed, [*map(self._texts.index, columns)], axis=1)

    def codes(self, columns: dict[str, Codes]) -> Array:
        """One table serves all columns, since each text is made to begin with its column's number."""
        node, tags = self._node, [f"{at} " for at in range(len(columns))]
        texts = node("StringConcat", np.array(tags), self._padded_texts(columns))
        # The default locale is one that a server may not have.
        lowered = node(
            "StringNormalizer", node("Reshape", texts, [-1]), case_change_action="LOWER", locale="C"
        )
        exact, in_lower_case, otherwise = zip(*columns.values(), strict=True)
        found = self.builder.constant(otherwise)
        for keys, tables in ((node("Reshape", lowered, [-1, len(tags)]), in_lower_case), (texts, exact)):
            table = {tag + text: own[text] for tag, own in zip(tags, tables, strict=True) for text in own}
            if table:
                codes = self._encoded(keys, np.array([*table], object), np.array([*table.values()]), -1)
                found = node("Where", node("Less", codes, [0], type=BOOL), found, codes, type=INT)
        return Array(self, node("Slice", found, [0], [-1]), len(tags))

    def places(self, column: Array, known: Floats) -> Array:
        return Array(self, self._encoded(self.floats(column), known, np.arange(len(known)), len(known)), 1)

    def by_key(self, keys: Array, tables: Sequence[tuple[Floats, Floats]]) -> Array:
        """One table serves all columns, since a key's last digit is made its column's number."""
        count = keys.width
        known = np.concatenate([own * count + at for at, (own, _) in enumerate(tables)])
        values = np.concatenate([own for _, own in tables])
        return Array(
            self, self._encoded(self.floats(keys * count + np.arange(count)), known, values, 0), count
        )

    def _encoded(self, name: str, keys: np.ndarray, values: Floats | Ints, otherwise: int) -> str:
        return self._node(
            "LabelEncoder",
            name,
            type=INT if values.dtype.kind == "i" else DOUBLE,
            keys_tensor=keys,
            values_tensor=values,
            default_tensor=np.array([otherwise], values.dtype),
        )

    def moment(self, column: str, format: ColumnFormat, missing: Array) -> tuple[Array, Array]:
        text = self._node("Slice", self._padded_texts([column]), [0], [-1])
        parts, is_read = read_moment(self.builder, text, format, missing.handle)
        return Array(self, parts, 6), Array(self, is_read, 1)

    def take(self, array: Array, columns: Ints) -> Array:
        return Array(self, self._node("Gather", array.handle, columns.astype(np.int64), axis=1), len(columns))

    def multiply(self, array: Array, matrix: Floats) -> Array:
        return Array(self, self._node("MatMul", self.floats(array), self.floats(matrix)), matrix.shape[1])

    def reduce(self, operation: Operation, array: Array, width: int) -> Array:
        operator, blocks = "ReduceSum" if operation is np.add else "ReduceMax", self.floats(array)
        if width > 1:
            blocks = self._node("Reshape", blocks, [-1, array.width // width, width])
        return Array(self, self._node(operator, blocks, [1], keepdims=int(width == 1)), width)

    def look_up(self, places: Array, tables: Sequence[Floats | Ints]) -> Array:
        table, starts = np.vstack(tables), np.cumsum([0, *map(len, tables[:-1])])
        table, width = table.astype(np.int64 if table.dtype.kind in "iu" else float), table.shape[1]
        rows = self.builder.cast((places + starts).handle, INT)
        if width == 1:
            found = self._node("Gather", table[:, 0], rows)
        elif len(tables) == 1:
            found = self._node("GatherND", table, rows)
        else:
            found = self._node("Flatten", self._node("Gather", table, rows))
        return Array(self, found, width * len(tables))

    def leaves(self, X: Array, trees: Trees) -> Array:
        return Array(
            self, tree_ensemble(self.builder, self.floats(X), trees, apart=True), len(trees.nodes.roots)
        )

    def sum_of_trees(self, X: Array, trees: Trees) -> Array:
        if trees.values.shape[1] == 1:
            return Array(self, tree_ensemble(self.builder, self.floats(X), trees, apart=False), 1)
        # A leaf holds one number in ONNX, so here it holds the row of its values.
        is_leaf = trees.nodes.left == np.arange(len(trees.values))
        reached = self.leaves(X, trees._replace(values=np.cumsum(is_leaf)[:, None] - 1.0))
        values = self._node("Gather", trees.values[is_leaf], self.builder.cast(reached.handle, INT))
        return Array(self, self._node("ReduceSum", values, [1], keepdims=0), trees.values.shape[1])

    def kernel_sums(
        self,
        rows: Array,
        cells: Array | None,
        columns: Floats,
        kernel: Callable[[Array], Array],
        weights: Floats,
    ) -> Array:
        """A row at a time, since the similarities of a long table to every landmark would fill the memory."""
        body, k = Builder(f"{self.builder.prefix}row "), weights.shape[2]
        row, scanned = body.input(f"{body.prefix}point", DOUBLE, [rows.width]), [self.floats(rows)]
        if cells:
            cell = body.input(f"{body.prefix}cell", INT, [])
            scanned.append(self._node("Reshape", self.builder.cast(cells.handle, INT), [-1]))

        def among(own: Builder, first: int, end: int) -> onnx.GraphProto:
            """It branches to the row's cell, since gathering that cell's landmarks would copy them."""
            if end - first == 1:
                squares = own.node("MatMul", row, columns[first].astype(float), type=DOUBLE)
                similarities = kernel(Array(OnnxProgram(own), squares, columns.shape[2]))
                sums = own.node("MatMul", similarities.handle, weights[first].astype(float))
            else:
                middle = (first + end) // 2
                low = among(Builder(f"{own.prefix}<"), first, middle)
                high = among(Builder(f"{own.prefix}>"), middle, end)
                is_low = own.node("Less", cell, np.array(middle), type=BOOL)
                sums = own.node("If", is_low, type=DOUBLE, then_branch=low, else_branch=high)
            return own.graph({f"{own.prefix}sums": (sums, [k])})

        graph = among(body, 0, len(columns))
        # A scan fails on no rows at all, so then it is given one, whose result is dropped.
        count = self._node("Shape", scanned[0], type=INT, end=1)
        pads = self._node("Max", self._node("Sub", [0, 1], count), [0])
        padded = [self._node("Pad", each, pads, "", [0]) for each in scanned]
        found = self._node("Scan", *padded, body=graph, num_scan_inputs=len(scanned))
        return Array(self, self._node("Slice", found, [0], count), k)
