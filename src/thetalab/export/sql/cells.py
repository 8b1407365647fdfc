"""A table's cells as numbers, texts and moments, whichever types the database has given its columns."""

import re
from collections.abc import Sequence
from functools import partial, reduce

import sqlglot
from sqlglot import exp

from thetalab.data.columns.formats import ColumnFormat
from thetalab.export.arrays import Codes
from thetalab.export.sql import syntax
from thetalab.export.sql.terms import Refer, Term

ROW = "_tl_row"
"""The table's name within the query."""

TYPE_OF = {"duckdb": "TYPEOF", "postgres": "PG_TYPEOF"}
"""The function that names a cell's type, where a query can act on it."""

# Where they begin, in a date that ends with its year.
_MONTH_AND_DAY = {"dmy": (4, 1), "mdy": (1, 4)}


def cell(column: str) -> Term:
    # SQLite takes a quoted name that it does not know for a text, unless the table's name comes first.
    return Term(
        lambda refer: exp.Column(this=syntax.name(column), table=exp.to_identifier(ROW)), (), is_brief=True
    )


def formula(template: str, *inputs: Term) -> Term:
    """From DuckDB's SQL, in which a, b and so on stand for the inputs. It holds nothing of a user's."""
    parsed, by_name = sqlglot.parse_one(template, "duckdb"), dict(zip("abc", inputs, strict=False))

    def filled(refer: Refer, node: exp.Expr) -> exp.Expr:
        return syntax.bracketed(refer(by_name[node.name])) if isinstance(node, exp.Column) else node

    used = tuple(by_name[each.name] for each in parsed.find_all(exp.Column))
    return Term(lambda refer: parsed.transform(partial(filled, refer)), used)


def number(cell: Term) -> Term:
    return formula("CAST(a AS DOUBLE)", cell)


def loose_number(cell: Term, marks: Sequence[str]) -> tuple[Term, Term]:
    """For SQLite, whose columns may hold any text, and cast it to 0. Also whether the text is no mark."""
    value, trimmed = formula("CASE WHEN CAST(a AS DOUBLE) = a THEN CAST(a AS DOUBLE) END", cell), text(cell)
    is_mark = Term(lambda refer: refer(trimmed).isin(*marks), (trimmed,))
    return value, formula("a IS NULL AND NOT b", value, is_mark)


def is_finite(number: Term) -> Term:
    return formula("COALESCE(ABS(a) <= 1.79e308, FALSE)", number)


def text(cell: Term) -> Term:
    return formula("TRIM(COALESCE(CAST(a AS TEXT), ''))", cell)


def code(text: Term, codes: Codes) -> Term:
    def write(refer: Refer) -> exp.Expr:
        found = syntax.literal(codes.otherwise)
        for table, subject in ((codes.lowered, exp.Lower(this=refer(text))), (codes.exact, refer(text))):
            branches = [(syntax.literal(key), syntax.literal(table[key])) for key in table if "\0" not in key]
            found = syntax.case(branches, found, subject) if branches else found
        return syntax.double(found)

    return Term(write, (text, text), len(codes.exact) + len(codes.lowered))


def on_trained_clock(column: str, text: Term, zones: Sequence[str], dialect: str) -> Term:
    """A timestamp with a time zone is shown in the session's. The model reads it in the training table's.

    If that table had several, the row's own is lost, and so its text is made one that is no date.
    """
    if not zones or dialect not in TYPE_OF:
        return text
    offset = re.fullmatch(r"([-+])(\d\d):(\d\d)", zones[0])
    minutes = int(f"{offset[1]}{int(offset[2]) * 60 + int(offset[3])}") if offset else 0
    zone = Term(lambda refer: syntax.literal("UTC" if offset else zones[0]), (), is_brief=True)
    local = f"CAST(CAST(NULLIF(b, '') AS TIMESTAMPTZ) AT TIME ZONE c + INTERVAL '{minutes} minutes' AS TEXT)"
    is_zoned = f"LOWER(CAST({TYPE_OF[dialect]}(a) AS TEXT)) = 'timestamp with time zone'"
    found = f"COALESCE({local}, '')" if len(zones) == 1 else "''"
    return formula(f"CASE WHEN {is_zoned} THEN {found} ELSE b END", cell(column), text, zone)


def moment(text: Term, format: ColumnFormat, missing: Term) -> tuple[list[Term], Term]:
    """As `Program.moment`, from ISO's text, which is also what a date or a timestamp is cast to."""
    text = formula("'1970-01-01 ' || a", text) if format.storage == "time" else _in_iso_form(text, format)
    # With every digit made a 0, LIKE tells digits from letters, which a cast would take for 0 or fail on.
    shape = formula(reduce(lambda inner, digit: f"REPLACE({inner}, '{digit}', '0')", range(1, 10), "a"), text)
    has_clock = "a LIKE '0000-00-00_00:00%' AND UPPER(a) NOT LIKE '%M%'"
    if not format.local_clock:
        has_clock += " AND a NOT LIKE '%:%+%' AND a NOT LIKE '%:%-%'"
    is_read = formula(f"NOT b AND (a = '0000-00-00' OR ({has_clock}))", shape, missing)
    whole = formula(
        "CASE WHEN NOT b THEN '1970-01-01 00:00' WHEN LENGTH(a) = 10 THEN a || ' 00:00' ELSE a END",
        text,
        is_read,
    )
    spans = ("1, 4", "6, 2", "9, 2", "12, 2", "15, 2")
    parts = [formula(f"CAST(SUBSTRING(a, {span}) AS DOUBLE)", whole) for span in spans]
    # The seconds end where the zone begins, which is not read.
    rest = formula("REPLACE(REPLACE(SUBSTRING(a, 17), '-', '+'), 'Z', '+') || '+'", whole)
    seconds = "CASE WHEN a LIKE ':%' THEN CAST(SUBSTRING(a, 2, STRPOS(a, '+') - 2) AS DOUBLE) ELSE 0.0 END"
    return [*parts, formula(seconds, rest)], is_read


def _in_iso_form(text: Term, format: ColumnFormat) -> Term:
    """From 2024-01, 20240131 or 1/2/2024. Any other text stays as it is."""
    second, third, fifth = (f"{_part(at, 1)} IN ('-', '.')" for at in (2, 3, 5))
    is_compact = f"(LENGTH(a) IN (6, 8) OR a LIKE '________.0') AND NOT ({second} OR {third} OR {fifth})"
    respellings = {
        "a LIKE '____-__'": "a || '-01'",
        is_compact: f"{_part(1, 4)} || '-' || {_part(5, 2)} || '-' || SUBSTRING(a || '01', 7, 2)",
    }
    if format.date_order in _MONTH_AND_DAY:
        month, day = (_part(at, 2) for at in _MONTH_AND_DAY[format.date_order])
        respellings |= {
            second: "'0' || a",
            f"{third} AND {fifth}": f"{_part(1, 3)} || '0' || SUBSTRING(a, 4)",
            third: f"{_part(7, 4)} || '-' || {month} || '-' || {day} || SUBSTRING(a, 11)",
        }
    text = formula("REPLACE(a, '/', '-')", text)
    for condition, respelled in respellings.items():
        text = formula(f"CASE WHEN {condition} THEN {respelled} ELSE a END", text)
    return text


def _part(start: int, length: int) -> str:
    return f"SUBSTRING(a, {start}, {length})"
