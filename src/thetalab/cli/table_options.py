"""The options that every command which reads a table shares. Each is also a key of `data`."""

import argparse
from dataclasses import fields
from typing import Any, get_args

from thetalab.data.options import KINDS, DateOrder, DecimalMark, ReadOptions


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1252 (default: utf-8)")
    add("--separator", metavar="CHAR", help="what separates cells: a character, tab or space")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with a table)")
    add("--skip-rows", type=int, metavar="N", help="rows above the table, empty ones included")
    add("--header-rows", type=int, metavar="N", help="0 for no header, 1 for names, 2 for names and units")
    add("--skip-footer", type=int, metavar="N", help="rows below the data, such as totals")
    add("--pad-rows", action="store_true", default=None, help="fill short rows up with missing values")
    add("--missing", action="append", metavar="MARK", help="another mark for missing, as -200; repeats")
    add("--not-missing", action="append", metavar="MARK", help="a usual mark that is a value here; repeats")
    add("--decimal", choices=get_args(DecimalMark), metavar="MARK", help="'.' or ',': settles what 1,234 is")
    add("--date-order", choices=get_args(DateOrder), help="settles what 01/02/03 is")
    add("--keep-case", action="store_true", default=None, help="keep categories such as Red and red apart")
    add(
        "--kind",
        action="append",
        type=_column_and_kind,
        dest="kinds",
        metavar="COL=KIND",
        help=f"what a column is: {', '.join(KINDS)}; repeats",
    )


def table_overrides(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as fields of `ReadOptions`."""
    given: dict[str, Any] = {}
    for field in fields(ReadOptions):
        value = getattr(args, field.name)
        if isinstance(value, list):
            value = dict(value) if field.name == "kinds" else tuple(value)
        if value is not None:
            given[field.name] = value
    return given


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**table_overrides(args))


def _column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column or kind not in KINDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not COL=KIND, with KIND one of {', '.join(KINDS)}")
    return column, kind
