"""Say what a model leans on, which way, and its coefficients. With a TABLE, give the reasons for each row."""

import argparse
import json

from thetalab.base.errors import UserError
from thetalab.cli.model_argument import add_model_and_table, add_output, check_output, open_model, write_csv
from thetalab.cli.table_options import read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser, table_optional=True)
    add_output(parser)
    parser.add_argument("--json", action="store_true", help="without a TABLE, print everything as JSON")


def run(args: argparse.Namespace) -> None:
    if args.table and args.json:
        raise UserError("The reasons for a table's rows are written as CSV. Leave out --json, or the table.")
    if not args.table and (args.out or args.keep):
        raise UserError(
            "-o and --keep are for the reasons of a table's rows: thetalab explain MODEL TABLE -o FILE."
        )
    model = open_model(args.model, finished=not args.table)
    if args.table:
        check_output(args.out, args, model)
        write_csv(model.explain(args.table, keep=args.keep, options=read_options(args)), args.out)
    else:
        findings = model.explain()
        print(json.dumps(findings, indent=2) if args.json else findings)
