"""The operations of `export.arrays` as SQL. An array is a list of terms, one for each of its columns."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from sqlglot import exp

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.formats import ColumnFormat
from thetalab.export.arrays import Array, Codes, Operand, Operation, Program, Trees
from thetalab.export.sql import cells, syntax
from thetalab.export.sql.terms import Refer, Table, Term, Terms, Value
from thetalab.features.generated.combinations import places_in


class SqlProgram(Program):
    def __init__(self, dialect: str) -> None:
        super().__init__()
        self._dialect, self._terms = dialect, Terms()

    def _array(self, values: Iterable[Value]) -> Array:
        listed = list(values)
        return Array(self, listed, len(listed))

    def _apply(self, operation: Operation, operands: Sequence[Operand], width: int) -> list[Value]:
        columns = [each.handle if isinstance(each, Array) else np.ravel(each).tolist() for each in operands]
        spread = (own * width if len(own) == 1 else own for own in columns)
        return [self._terms.apply(operation, *own) for own in zip(*spread, strict=True)]

    def _join(self, parts: Sequence[Array]) -> list[Value]:
        return [value for part in parts for value in part.handle]

    def numbers(self, columns: Sequence[str], marks: Sequence[str]) -> tuple[Array, Array]:
        values = []
        for column in columns:
            if self._dialect == "sqlite":
                value, is_text = cells.loose_number(cells.cell(column), marks)
                self.faults[f"Column {column!r} holds a text that is no number."] = self._array([is_text])
            else:
                value = cells.number(cells.cell(column))
            values.append(value)
        return self._array(values), self._array(map(cells.is_finite, values))

    def _text(self, column: str) -> Term:
        return self._terms.once(("text", column), cells.text(cells.cell(column)))

    def codes(self, columns: dict[str, Codes]) -> Array:
        return self._array(
            self._terms.once(("code", name), cells.code(self._text(name), own))
            for name, own in columns.items()
        )

    def moment(self, column: str, format: ColumnFormat, missing: Array) -> tuple[Array, Array]:
        text = cells.on_trained_clock(column, self._text(column), format.zones, self._dialect)
        parts, is_read = cells.moment(text, format, *missing.handle)
        *parts, is_read = (self._terms.once((column, at), term) for at, term in enumerate([*parts, is_read]))
        return self._array(parts), self._array([is_read])

    def take(self, array: Array, columns: Ints) -> Array:
        return self._array(array.handle[at] for at in columns)

    def multiply(self, array: Array, matrix: Floats) -> Array:
        return self.join([self.reduce(np.add, array * weights, 1) for weights in matrix.T])

    def reduce(self, operation: Operation, array: Array, width: int) -> Array:
        return self._array(self._terms.reduce(operation, array.handle[at::width]) for at in range(width))

    def look_up(self, places: Array, tables: Sequence[Floats | Ints]) -> Array:
        pairs = zip(places.handle, tables, strict=True)
        return self._array(self._terms.table(place, values) for place, table in pairs for values in table.T)

    def places(self, column: Array, known: Floats) -> Array:
        places = np.arange(len(known), dtype=float)
        return self._array(self._value_at(number, known, places, len(known)) for number in column.handle)

    def by_key(self, keys: Array, tables: Sequence[tuple[Floats, Floats]]) -> Array:
        pairs = zip(keys.handle, tables, strict=True)
        return self._array(self._value_at(key, known, values, 0) for key, (known, values) in pairs)

    def _value_at(self, number: Value, keys: Floats, values: Floats, otherwise: float) -> Value:
        if isinstance(number, Table):
            found = np.append(values, otherwise)[places_in(keys, number.values)]  # UNSEEN picks the last.
            return self._terms.table(number.place, found)
        write = partial(syntax.value_at, keys, values, otherwise)
        term = Term(lambda refer: write(partial(refer, number)), (number, number), len(keys))
        return self._terms.once((number, keys.tobytes(), values.tobytes()), term)

    def leaves(self, X: Array, trees: Trees) -> Array:
        return self._array(self._trees(X, trees)[0])

    def sum_of_trees(self, X: Array, trees: Trees) -> Array:
        return self._array(self._terms.reduce(np.add, own) for own in self._trees(X, trees))

    def _trees(self, X: Array, trees: Trees) -> list[list[Term]]:
        """For each output, a term for each tree."""
        pairs = zip(trees.columns.tolist(), trees.thresholds.tolist(), strict=True)
        questions = [self._terms.exceeds(X.handle[column], threshold) for column, threshold in pairs]
        roots, asked, left = (each.tolist() for each in trees.nodes)
        sizes = [1] * len(left)
        for node in reversed(range(len(left))):  # Children come after their parent.
            if left[node] != node:
                sizes[node] = sizes[left[node]] + sizes[left[node] + 1]

        def write(node: int, values: Floats, refer: Refer) -> exp.Expr:
            """The larger child goes on in the same CASE, so that even a deep tree nests but a few."""
            branches = []
            while left[node] != node:
                yes, small, large = refer(questions[asked[node]]), left[node] + 1, left[node]
                if sizes[small] > sizes[large]:
                    yes, small, large = syntax.negated(yes), large, small
                branches.append((yes, write(small, values, refer)))
                node = large
            return syntax.case(branches, syntax.literal(values[node]))

        def tree(root: int, values: Floats) -> Term:
            nodes = [root]
            for node in nodes:
                nodes += [left[node], left[node] + 1] * (left[node] != node)
            inputs = tuple(questions[asked[node]] for node in nodes if left[node] != node)
            return Term(lambda refer: syntax.double(write(root, values, refer)), inputs, len(inputs))

        return [[tree(root, values) for root in roots] for values in trees.values.T]
