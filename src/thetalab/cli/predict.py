"""Answer each row of a table: the prediction, and each class's probability."""

import argparse
import sys
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.cli.models import add_model_and_table, open_model
from thetalab.cli.table_options import read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    parser.add_argument(
        "-o", "--out", type=Path, metavar="FILE", help="a CSV file (default: standard output)"
    )
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COL", help="copy this column; repeats"
    )


def run(args: argparse.Namespace) -> None:
    from thetalab.data.files.writing import csv_text

    for source in (args.table, Path(args.model)):
        if args.out and args.out.exists() and source.exists() and args.out.samefile(source):
            raise UserError(f"The predictions would overwrite {source}. Give -o another file.")
    answers = open_model(args.model).predict(args.table, keep=args.keep, options=read_options(args))
    if args.out:
        write_text(args.out, csv_text(answers))
    else:
        sys.stdout.buffer.write(csv_text(answers).encode())
