"""Show how a table is read: its rows, and each column's kind and missing values."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.messages import printable
from thetalab.base.wording import counted, quoted
from thetalab.cli.table_options import add_table_options, read_options

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV, xlsx, Parquet or other table file")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from thetalab.data.columns.kinds import kind_of
    from thetalab.data.reading import read_table

    table = read_table(args.table, read_options(args))
    for note in table.notes:
        print(printable(note), file=sys.stderr)
    missing = table.frame.isna().sum()
    columns = [
        {"name": name, "kind": kind_of(name, table.frame[name], format), "missing": int(missing[name])}
        for name, format in table.formats.items()
    ]
    if args.json:
        print(json.dumps({"rows": len(table.frame), "columns": columns}, indent=2))
    else:
        _print_table(table.frame, columns)


def _print_table(frame: "pd.DataFrame", columns: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    shown = Table(
        Column("column", overflow="fold"),
        Column("kind", no_wrap=True),
        Column("missing", justify="right", no_wrap=True),
        Column("values", overflow="fold"),
        box=None,
    )
    for column in columns:
        values = _summary(frame[column["name"]].dropna())
        shown.add_row(Text(printable(column["name"])), column["kind"], f"{column['missing']:,}", Text(values))
    console = Console(highlight=False)
    console.print(f"{counted(len(frame), 'row')}, {counted(len(columns), 'column')}", shown)
    if any(column["kind"] in ("identifier", "constant") for column in columns):
        console.print("Models leave out identifiers and constants. --kind COL=KIND changes a kind.")


def _summary(values: "pd.Series[Any]") -> str:
    if values.empty:
        return ""
    if values.dtype == "category":
        return quoted(values.value_counts().index, most=3)
    if values.dtype == float:
        return f"{values.min():.10g} to {values.max():.10g}"
    ends = (str(end).removeprefix("1970-01-01 ") for end in (values.min(), values.max()))
    return " to ".join(ends)
