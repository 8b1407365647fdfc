"""Say what a model leans on, which way, and its coefficients. With a TABLE, give the reasons for each row."""

import argparse
import json

from thetalab.base.errors import UserError
from thetalab.cli.model_argument import add_model_and_table, add_output, open_model, scoring
from thetalab.cli.options import add_jobs_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser, table_optional=True)
    add_output(parser)
    add_jobs_option(parser)
    parser.add_argument("--top", type=int, metavar="K", help="name each row's K strongest columns as reasons")
    parser.add_argument(
        "--effort",
        choices=["standard", "thorough"],
        default="standard",
        help="thorough puts no limit on a row's sampling",
    )
    parser.add_argument("--json", action="store_true", help="without a TABLE, print everything as JSON")


def run(args: argparse.Namespace) -> None:
    if args.table and args.json:
        raise UserError(
            "The reasons for a table's rows are written as a table. Leave out --json, or the table."
        )
    if not args.table and (args.out or args.keep or args.top is not None):
        raise UserError("-o, --keep and --top are for a table's rows: thetalab explain MODEL TABLE -o FILE.")
    model = open_model(args.model, trust=args.trust, finished=not args.table)
    if args.table:
        with scoring(args, model) as table:
            table.explain(args.top, args.effort)
    else:
        findings = model.explain()
        print(json.dumps(findings, indent=2) if args.json else findings)
