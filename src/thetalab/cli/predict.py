"""Predict each row of a table, with each class's probability or a range."""

import argparse

from thetalab.cli.model_argument import (
    add_answer_options,
    add_model_and_table,
    check_output,
    open_model,
    write_answers,
)
from thetalab.cli.table_options import read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    add_answer_options(parser)
    parser.add_argument(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="add low and high, which hold this share of values, as 0.9",
    )


def run(args: argparse.Namespace) -> None:
    model = open_model(args.model, finished=args.interval is not None)
    check_output(args.out, args, model)
    predictions = model.predict(
        args.table, interval=args.interval, keep=args.keep, options=read_options(args)
    )
    write_answers(predictions, args.out)
