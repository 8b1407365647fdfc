"""The query of a predictor: the table's own columns, and then those of `predict`.

The model is a chain of steps, whose columns must not show. Most warehouses leave them out with EXCLUDE.
PostgreSQL cannot, and joins the chain to each row. SQLite has no such join either, but for `json_each`.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sqlglot import exp

from thetalab.base.errors import UserError
from thetalab.export.results import class_labels, result_names
from thetalab.export.sql import cells, syntax
from thetalab.export.sql.program import SqlProgram
from thetalab.export.sql.steps import Steps
from thetalab.export.sql.terms import Refer, Term, Value
from thetalab.export.translation.outputs import translate
from thetalab.predictor import Predictor

MOST_BRANCHES, MOST_COLUMNS = 500_000, 1600

_RESULTS, _IS_FIRST = "_tl_results", "_tl_is_first"
_IGNORING_NULLS = ("duckdb", "postgres", "databricks")
# With each branch on a line of its own, indentation would be most of the file.
_LINE_LENGTH = 1000


class TooLarge(UserError):
    """More than databases take in one query."""


def query(predictor: Predictor, table: str, dialect: str) -> str:
    program = SqlProgram(dialect)
    values = program.join(translate(predictor, program))
    faults = program.join(list(program.faults.values())).as_number()
    is_sound = (faults.total() < 1).handle[0] if faults.width else None
    results = [Term(partial(_where, is_sound, value), (is_sound or 0, value)) for value in values.handle]
    steps = Steps(results)
    if steps.branches > MOST_BRANCHES:
        raise TooLarge(
            f"Its query would have {steps.branches:,} branches, and the limit is {MOST_BRANCHES:,}."
        )
    layout = {"postgres": _joined_laterally, "sqlite": _joined_as_json}.get(dialect, _excluding)
    if layout is not _excluding and (width := steps.narrow_to(MOST_COLUMNS)) > MOST_COLUMNS:
        raise TooLarge(f"Its query would need {width:,} columns, and the limit is {MOST_COLUMNS:,}.")
    select = layout(steps, results, source(table), partial(_outputs, predictor))
    for each in select.find_all(exp.Greatest, exp.Least):
        # No value is NULL, so the database's own function will do. Another would repeat its arguments.
        each.set("ignore_nulls", dialect in _IGNORING_NULLS)
    return select.sql(dialect, copy=False, pretty=True, max_text_width=_LINE_LENGTH) + "\n"


def source(table: str) -> exp.Table:
    """Points set a catalog and a schema apart from the table's own name."""
    names = table.split(".")
    if not all(names) or len(names) > 3:
        raise UserError(f"--table takes NAME, SCHEMA.NAME or CATALOG.SCHEMA.NAME, not {table!r}.")
    parts = dict(zip(("this", "db", "catalog"), map(syntax.name, reversed(names)), strict=False))
    return exp.Table(**parts, alias=exp.TableAlias(this=exp.to_identifier(cells.ROW)))


def _where(is_sound: Term | None, value: Value, refer: Refer) -> exp.Expr:
    """A row that `predict` would refuse gets NULL."""
    return syntax.case([(refer(is_sound), refer(value))], None) if is_sound else refer(value)


def _outputs(predictor: Predictor, results: Sequence[exp.Expr]) -> list[exp.Expr]:
    columns, (predictions, probabilities) = list(results), result_names(predictor)
    for at, labels in enumerate(class_labels(predictor.target)):
        spell = exp.Literal.number if labels.dtype == np.int64 else syntax.literal
        branches = [(syntax.literal(place), spell(label)) for place, label in enumerate(labels.tolist())]
        columns[at] = syntax.case(branches, None, columns[at])
    pairs = zip(columns, [*predictions, *probabilities], strict=True)
    return [exp.Alias(this=column, alias=syntax.name(name)) for column, name in pairs]


Outputs = Callable[[Sequence[exp.Expr]], list[exp.Expr]]


def _excluding(steps: Steps, results: list[Term], table: exp.Table, outputs: Outputs) -> exp.Select:
    # Any step may read the table's cells, by the table's name.
    sources = [table, *(_step(at, cells.ROW) for at in range(steps.count - 1))]
    selects = [_select([exp.Star(), *steps.new_columns(at)], each) for at, each in enumerate(sources)]
    own = exp.Star(except_=[exp.column(name) for name in steps.names.values()])
    chain = exp.Subquery(this=_chain(selects, [exp.Star()]), alias=_alias(_RESULTS))
    return _select([own, *outputs([*map(steps.refer, results)])], chain)


def _joined_laterally(steps: Steps, results: list[Term], table: exp.Table, outputs: Outputs) -> exp.Select:
    selects = [_interpreted(each, at) for at, each in enumerate(_steps_of_one_row(steps))]
    chain = _chain(selects, [*map(steps.refer, results)])
    for step in chain.ctes:  # Or the planner would copy each step for every one that follows it.
        step.set("materialized", True)
    joined = exp.Lateral(this=exp.Subquery(this=chain), alias=_alias(_RESULTS))
    return _beside(table, joined, outputs([*map(steps.refer, results)]))


def _interpreted(step: exp.Select, at: int) -> exp.Select:
    """The same step, with its formulas in the first of two rows of VALUES.

    For a long table PostgreSQL compiles a query's expressions, which for trees takes minutes and cannot be
    cancelled. It compiles no row of VALUES, and prepares one only once if it holds a subquery.
    """
    new = [each for each in step.expressions if isinstance(each, exp.Alias)]
    names = [*(each.alias for each in new), _IS_FIRST]
    first = [*(each.this for each in new), exp.true().isin(query=exp.select(exp.true()))]
    second = [*(exp.null() for _ in new), exp.false()]
    rows = exp.Values(expressions=[exp.Tuple(expressions=first), exp.Tuple(expressions=second)])
    values = exp.Lateral(this=exp.Subquery(this=rows), alias=_alias(f"_tl_values_{at + 1}", *names))
    if at:
        step.append("joins", exp.Join(this=values, kind="CROSS"))
    else:
        step.set("from_", exp.From(this=values))
    step.set("expressions", [exp.column(each.alias_or_name) for each in step.expressions])
    return step.where(exp.column(_IS_FIRST), copy=False)


def _joined_as_json(steps: Steps, results: list[Term], table: exp.Table, outputs: Outputs) -> exp.Select:
    packed = _function("JSON_ARRAY", _function("JSON_ARRAY", *map(steps.refer, results)))
    chain = exp.Subquery(this=_chain(_steps_of_one_row(steps), [packed]))
    joined = exp.Table(this=_function("JSON_EACH", chain), alias=_alias(_RESULTS))
    paths = (syntax.literal(f"$[{at}]") for at in range(len(results)))
    unpacked = [_function("JSON_EXTRACT", exp.column("value", _RESULTS), path) for path in paths]
    return _beside(table, joined, outputs(unpacked))


def _steps_of_one_row(steps: Steps) -> list[exp.Select]:
    """The limit keeps the planner from merging the steps, which would work out each column many times."""
    columns = (
        [*map(exp.column, steps.kept_columns(at)), *steps.new_columns(at)] for at in range(steps.count)
    )
    return [
        _select(own, _step(at - 1) if at else None).limit(1, copy=False) for at, own in enumerate(columns)
    ]


def _chain(selects: list[exp.Select], columns: list[exp.Expr]) -> exp.Select:
    last = _select(columns, _step(len(selects) - 1))
    named = [exp.CTE(this=select, alias=_alias(_step(at).name)) for at, select in enumerate(selects)]
    last.set("with_", exp.With(expressions=named))
    return last


def _beside(table: exp.Table, joined: exp.Expr, columns: list[exp.Expr]) -> exp.Select:
    select = _select([exp.Column(this=exp.Star(), table=exp.to_identifier(cells.ROW)), *columns], table)
    select.append("joins", exp.Join(this=joined, kind="CROSS"))
    return select


def _select(columns: list[exp.Expr], source: exp.Expr | None) -> exp.Select:
    return exp.Select(expressions=columns, from_=source and exp.From(this=source))


def _step(at: int, alias: str | None = None) -> exp.Table:
    return exp.table_(f"_tl_step_{at + 1}", alias=alias)


def _alias(name: str, *columns: str) -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(name), columns=[*map(exp.to_identifier, columns)])


def _function(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))
