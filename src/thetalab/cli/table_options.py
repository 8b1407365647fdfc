"""The options that every command which reads a table shares. Each is also a key of `data`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import get_args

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
        type=column_and("KIND", KINDS),
        dest="kinds",
        metavar="COL=KIND",
        help=f"what a column is: {', '.join(KINDS)}; repeats",
    )


def read_options(args: argparse.Namespace) -> ReadOptions:
    given = {each.name: getattr(args, each.name) for each in fields(ReadOptions)}
    given |= {name: tuple(given[name] or ()) for name in ("missing", "not_missing")}
    given["kinds"] = dict(args.kinds or ())
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


def column_and(name: str, choices: Sequence[str]) -> Callable[[str], tuple[str, str]]:
    """The reader of an option's COL=VALUE. The column's name may hold `=` too."""

    def read(text: str) -> tuple[str, str]:
        column, _, value = text.rpartition("=")
        if not column or value not in choices:
            known = ", ".join(choices)
            raise argparse.ArgumentTypeError(f"{text!r} is not COL={name}, with {name} one of {known}")
        return column, value

    return read
