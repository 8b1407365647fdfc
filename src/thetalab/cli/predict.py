"""Predict each row of a table, with each class's probability or a range."""

import argparse

from thetalab.cli.model_argument import add_model_and_table, add_output, check_output, open_model, write_csv
from thetalab.cli.table_options import read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    add_output(parser)
    about = "add low and high, which hold this share of values, as 0.9"
    parser.add_argument("--interval", type=float, metavar="LEVEL", help=about)


def run(args: argparse.Namespace) -> None:
    model = open_model(args.model, trust=args.trust, finished=args.interval is not None)
    check_output(args.out, args, model)
    options = read_options(args)
    write_csv(model.predict(args.table, interval=args.interval, keep=args.keep, options=options), args.out)
