"""The numbers and truths of one row, as expressions that are worked out as far as they can be beforehand.

Whatever depends on one category alone stays a table of that category. So its flags, their scaling and their
weights end as one CASE.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sqlglot import exp

from thetalab.export.arrays import NEUTRAL, Operation
from thetalab.export.sql import syntax

Value: TypeAlias = "Term | float"
Refer: TypeAlias = Callable[[Value], exp.Expr]
"""Gives a new expression for a value: a constant, the name of an earlier step's column, or its formula."""

_MOST_LISTED, _TERMS_PER_SUM = 4, 40


@dataclass(frozen=True, eq=False)
class Term:
    write: Callable[[Refer], exp.Expr]
    inputs: tuple[Value, ...]
    """One that `write` refers to more than once is here twice, and so gets a name."""
    branches: int = 0
    is_brief: bool = False
    """Whether it is written out wherever it is needed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Term):
    """values[place]"""

    place: Term
    values: np.ndarray


class Terms:
    """Makes terms, each only once."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Term] = {}

    def once(self, key: Hashable, term: Term) -> Term:
        return self._made.setdefault(key, term)

    def apply(self, operation: Operation, *operands: Value) -> Value:
        terms = [each for each in operands if isinstance(each, Term)]
        if not terms:
            return operation(*operands)[()]  # type: ignore[no-any-return]
        places = {each.place if isinstance(each, Table) else None for each in terms}
        if len(places) == 1 and (place := places.pop()):
            return self.table(place, operation(*(getattr(each, "values", each) for each in operands)))
        if (simpler := _simplified(operation, operands)) is not None:
            return simpler
        return self.once(
            (operation, *operands),
            Term(lambda refer: syntax.OPERATIONS[operation](*map(refer, operands)), operands),
        )

    def table(self, place: Value, values: np.ndarray) -> Value:
        if isinstance(place, Table):
            return self.table(place.place, values[place.values.astype(int)])
        if not isinstance(place, Term) or (values == values[0]).all():
            return values[0 if isinstance(place, Term) else int(place)]  # type: ignore[no-any-return]
        values = values if values.dtype == bool else values.astype(float)
        is_brief = values.dtype == bool and min(values.sum(), (~values).sum()) <= _MOST_LISTED
        write = partial(syntax.one_of if is_brief else syntax.table, values)
        table = Table(
            lambda refer: write(partial(refer, place)),
            (place, place),
            int(np.count_nonzero(values[1:] != values[:-1])),
            is_brief,
            place=place,
            values=values,
        )
        return self.once((place, values.dtype, values.tobytes()), table)

    def exceeds(self, value: Value, threshold: float) -> Value:
        """A tree's question, which is brief enough to be asked again and again."""
        if isinstance(value, Table) or not isinstance(value, Term):
            answer = self.apply(np.greater, value, threshold)
            if not isinstance(answer, Term) or answer.is_brief:
                return answer
        return Term(
            lambda refer: exp.GT(this=refer(value), expression=refer(threshold)),
            (value, value),
            is_brief=True,
        )

    def reduce(self, operation: Operation, values: Sequence[Value]) -> Value:
        """Their sum, or the greatest of them."""
        alike: dict[Any, list[Value]] = defaultdict(list)
        for each in values:
            alike[each.place if isinstance(each, Table) else None].append(each)
        rest = alike.pop(None, [])
        for first, *others in alike.values():
            for each in others:
                first = self.apply(operation, first, each)
            rest.append(first)
        parts = [each for each in rest if isinstance(each, Term) or each != NEUTRAL[operation]]
        return self._reduced(operation, parts) if parts else NEUTRAL[operation]

    def _reduced(self, operation: Operation, parts: Sequence[Value], *, named: bool = False) -> Value:
        """Subtotals get columns, so that a long sum is not deep and its terms need not be held at once."""
        if len(parts) == 1:
            return parts[0]
        if len(parts) > _TERMS_PER_SUM:
            some = (parts[at : at + _TERMS_PER_SUM] for at in range(0, len(parts), _TERMS_PER_SUM))
            return self._reduced(
                operation, [self._reduced(operation, own, named=named) for own in some], named=True
            )
        term = Term(lambda refer: syntax.many(operation, [*map(refer, parts)]), tuple(parts) * (1 + named))
        return self.once((operation, *parts), term)


def _simplified(operation: Operation, operands: Sequence[Value]) -> "Value | None":
    first, last = operands[0], operands[-1]
    if operation in NEUTRAL and last == NEUTRAL[operation]:
        return first
    if operation is np.add and first == 0:
        return last
    if (operation is np.multiply and 0 in operands) or (operation is np.subtract and first is last):
        return 0.0
    if operation is np.where and not isinstance(first, Term):
        return operands[1 if first else 2]
    if operation in (np.greater, np.less) and last in (np.inf, -np.inf):  # SQL has no word for infinity.
        return bool(operation(0, last))
    return None
