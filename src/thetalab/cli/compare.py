"""Rank the runs that were validated on the same rows, mark the ties, and recommend one."""

import argparse
import json

from thetalab.cli.options import add_metric_option, add_trust_option
from thetalab.tracking.workspace import open_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print every run as JSON")
    parser.add_argument("--all", action="store_true", help="list every run, not only the first 15")
    parser.add_argument(
        "--like", metavar="RUN_ID", help="rank the runs on this one's rows (default: the last run's)"
    )
    add_metric_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    with open_workspace(reading=True, trust=args.trust) as workspace:
        from thetalab.report import terminal
        from thetalab.report.content.choice import why_not_first
        from thetalab.report.content.standings import STANDINGS_SHOWN
        from thetalab.report.content.words import short_id
        from thetalab.workflows.compare import stored_leaderboard, with_champion

        compared = stored_leaderboard(workspace, args.metric, args.like, every_run=args.all or args.json)
        compared = with_champion(workspace, compared)
    board, champion = compared.board, compared.champion and compared.champion.version
    terminal.print_warnings([*board.pick.result.leaks, *board.pick.result.warnings])
    if args.json:
        about = champion and {"name": champion.name, "version": champion.version, "run_id": champion.run_id}
        print(json.dumps(board.to_json() | {"champion": about}, indent=2))
        return
    terminal.say(f"Runs on {terminal.rows_of(board)}:")
    terminal.print_leaderboard(board, None if args.all else STANDINGS_SHOWN, compared.runs)
    if board.chosen and (search := board.chosen.result.search) and board.chosen is not board.best:
        terminal.say(why_not_first(board, search.config))
    if champion:
        terminal.say(
            f"\nThe champion is version {champion.version} of {champion.name}, "
            f"from the run {short_id(champion.run_id or '–')}."
        )
    if champion and compared.contest:
        terminal.say("\n".join(compared.contest.sentences(champion.version)))
    terminal.print_recommendation(board)
