"""Predict each row of a table, with each class's probability or a range."""

import argparse

from thetalab.cli.model_argument import add_model_and_table, add_output, open_model, scoring
from thetalab.cli.options import add_jobs_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    add_output(parser)
    add_jobs_option(parser)
    about = "add low and high, which hold this share of values, as 0.9"
    parser.add_argument("--interval", type=float, metavar="LEVEL", help=about)


def run(args: argparse.Namespace) -> None:
    model = open_model(args.model, trust=args.trust, finished=args.interval is not None)
    with scoring(args, model) as table:
        table.predict(args.interval)
