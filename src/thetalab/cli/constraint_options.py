"""The options of `fit` and `run` that constrain a model."""

import argparse

from thetalab.cli.table_options import column_and


def add_constraint_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("constraints").add_argument(
        "--monotone",
        action="append",
        type=column_and("DIRECTION", ("up", "down")),
        metavar="COL=up|down",
        help="the only way that the prediction may move as the column grows; repeats",
    )
