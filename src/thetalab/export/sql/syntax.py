"""Pieces of SQL as SQLGlot's trees. Users' texts enter only as literals and as quoted names.

Long lists are nested a few levels deep, since databases limit both the length and the depth of an expression.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit
from sqlglot import exp

from thetalab.base.arrays import Floats, Mask
from thetalab.export.arrays import Operation

Fresh: TypeAlias = Callable[[], exp.Expr]
"""Gives a new copy of one expression, since a node of a tree has one parent."""

_BRANCHES_PER_CASE = 8
_OPPOSITES: dict[type[exp.Expr], type[exp.Expr]] = {exp.GT: exp.LTE, exp.EQ: exp.NEQ, exp.NEQ: exp.EQ}


def literal(value: Any) -> exp.Expr:
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, bool | np.bool_):
        return exp.Boolean(this=bool(value))
    # Without an exponent, some databases read a fraction as a decimal of limited digits.
    text = repr(float(value))
    return exp.Literal(this=text if text.endswith(".0") or "e" in text else f"{text}e0", is_string=False)


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def double(value: exp.Expr) -> exp.Expr:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def bracketed(value: exp.Expr) -> exp.Expr:
    return (
        exp.Paren(this=value) if isinstance(value, exp.Binary | exp.Predicate | exp.Not | exp.Neg) else value
    )


def negated(truth: exp.Expr) -> exp.Expr:
    opposite = _OPPOSITES.get(type(truth))
    return opposite(**truth.args) if opposite else exp.Not(this=bracketed(truth))


def case(
    branches: Iterable[tuple[exp.Expr, exp.Expr]], otherwise: exp.Expr | None, subject: exp.Expr | None = None
) -> exp.Expr:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs or not otherwise else otherwise


def _between(kind: type[exp.Expr], **more: bool) -> Callable[[exp.Expr, exp.Expr], exp.Expr]:
    return lambda left, right: kind(this=bracketed(left), expression=bracketed(right), **more)


def _call(kind: type[exp.Expr]) -> Callable[[exp.Expr], exp.Expr]:
    return lambda argument: kind(this=argument)


def _exponential(value: exp.Expr) -> exp.Expr:
    # PostgreSQL raises an error where a result would round to 0.
    return exp.Exp(this=many(np.maximum, [value, literal(-200)]))


def _sigmoid(value: exp.Expr) -> exp.Expr:
    odds = _exponential(OPERATIONS[np.negative](many(np.maximum, [value, literal(-200)])))
    return OPERATIONS[np.divide](literal(1), OPERATIONS[np.add](odds, literal(1)))


OPERATIONS: dict[Operation, Callable[..., exp.Expr]] = {
    np.add: _between(exp.Add),
    np.subtract: _between(exp.Sub),
    np.multiply: _between(exp.Mul),
    np.divide: _between(exp.Div, typed=True),
    np.negative: lambda value: exp.Neg(this=bracketed(value)),
    np.abs: _call(exp.Abs),
    np.sign: _call(exp.Sign),
    np.maximum: lambda *values: many(np.maximum, values),
    np.minimum: lambda first, second: exp.Least(this=first, expressions=[second], ignore_nulls=True),
    np.floor: _call(exp.Floor),
    np.sqrt: _call(exp.Sqrt),
    np.power: lambda base, exponent: exp.Pow(this=bracketed(base), expression=bracketed(exponent)),
    np.exp: _exponential,
    expit: _sigmoid,
    np.log: _call(exp.Ln),
    np.sin: _call(exp.Sin),
    np.tanh: _call(exp.Tanh),
    np.equal: _between(exp.EQ),
    np.greater: _between(exp.GT),
    np.greater_equal: _between(exp.GTE),
    np.less: _between(exp.LT),
    np.logical_and: _between(exp.And),
    np.logical_or: _between(exp.Or),
    np.logical_not: negated,
    np.where: lambda truth, if_true, if_false: case([(truth, if_true)], if_false),
    np.float64: lambda truth: case([(truth, literal(1))], literal(0)),
}


def many(operation: Operation, values: Sequence[exp.Expr]) -> exp.Expr:
    """Their sum, or the greatest of them."""
    first, *others = values
    if operation is np.maximum and others:
        return exp.Greatest(this=first, expressions=others, ignore_nulls=True)
    return reduce(
        lambda total, term: exp.Add(this=total, expression=bracketed(term)), others, bracketed(first)
    )


def table(values: Floats | Mask, place: Fresh) -> exp.Expr:
    """values[place], in which a run of equal values is one branch."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    found = _search(place, starts.tolist(), [*map(literal, values[starts])])
    return found if values.dtype == bool else double(found)


def one_of(truths: Mask, place: Fresh) -> exp.Expr:
    """truths[place], by naming the few places at which it is true, or else those at which it is false."""
    are_few = truths.sum() <= len(truths) / 2
    first, *others = map(literal, np.flatnonzero(truths == are_few))
    if not others:
        return (exp.EQ if are_few else exp.NEQ)(this=place(), expression=first)
    listed = exp.In(this=place(), expressions=[first, *others])
    return listed if are_few else exp.Not(this=listed)


def value_at(keys: Floats, values: Floats, otherwise: float, number: Fresh) -> exp.Expr:
    """The value of the key that the number equals. The keys rise."""
    pairs, starts = list(zip(keys, values, strict=True)), range(0, len(keys), _BRANCHES_PER_CASE)
    groups = (pairs[at : at + _BRANCHES_PER_CASE] for at in starts)
    cases = [
        case([(literal(key), literal(value)) for key, value in group], literal(otherwise), number())
        for group in groups
    ]
    return double(_search(number, keys[::_BRANCHES_PER_CASE].tolist(), cases))


def _search(number: Fresh, starts: Sequence[float], results: list[exp.Expr]) -> exp.Expr:
    """The result of the last start that the number reaches, or else the first."""
    if len(results) == 1:
        return results[0]
    step = math.ceil(len(results) / _BRANCHES_PER_CASE)
    *lower, highest = (
        _search(number, starts[at : at + step], results[at : at + step])
        for at in range(0, len(results), step)
    )
    below = (exp.LT(this=number(), expression=literal(start)) for start in starts[step::step])
    return case(zip(below, lower, strict=True), highest)
