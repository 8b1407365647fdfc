"""Answer each row of a table: the prediction, and each class's probability."""

import argparse
import sys
from pathlib import Path

from thetalab.base.files import write_text
from thetalab.cli.model_argument import add_model_and_table, check_output, open_model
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

    model = open_model(args.model)
    check_output(args.out, args, model)
    answers = model.predict(args.table, keep=args.keep, options=read_options(args))
    if args.out:
        write_text(args.out, csv_text(answers))
    else:
        sys.stdout.buffer.write(csv_text(answers).encode())
