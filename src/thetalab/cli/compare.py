"""Rank the runs that were validated on the same rows, mark the ties, and recommend one."""

import argparse
import json

from thetalab.cli.shared import add_metric_option, open_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print every run as JSON")
    parser.add_argument("--all", action="store_true", help="list every run, not only the first 15")
    parser.add_argument(
        "--like", metavar="RUN_ID", help="rank the runs on this one's rows (default: the last run's)"
    )
    add_metric_option(parser)


def run(args: argparse.Namespace) -> None:
    with open_workspace(reading=True) as workspace:
        from thetalab.cli import printing
        from thetalab.workflows.history import stored_leaderboard

        board = stored_leaderboard(workspace, args.metric, args.like)
    printing.print_warnings([*board.best.result.leaks, *board.best.result.warnings])
    if args.json:
        print(json.dumps(board.to_json(), indent=2))
        return
    print(f"Runs on {printing.rows_of(board)}:")
    printing.print_leaderboard(board, None if args.all else printing.STANDINGS_SHOWN)
    printing.print_recommendation(board)
