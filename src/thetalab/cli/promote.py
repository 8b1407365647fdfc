"""Compare a run with the champion, write its settings into params.yaml, and register its model."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_id", nargs="?", metavar="RUN_ID", help="(default: the recommended or chosen run)"
    )
    parser.add_argument("--name", help="of the registered model (default: from the table and the target)")
    parser.add_argument("--force", action="store_true", help="even if it is clearly worse than the champion")


def run(args: argparse.Namespace) -> None:
    from thetalab.tracking.workspace import open_workspace

    with open_workspace(reading=True) as workspace:
        workspace.tracker.connect()
        from thetalab.report import terminal
        from thetalab.workflows.champion import ALIAS
        from thetalab.workflows.promote import promote

        promoted = promote(workspace, args.run_id, args.name, force=args.force)
    if promoted.report:
        terminal.print_warnings(promoted.report.warnings)
        terminal.print_scores(promoted.report)
    terminal.say(promoted.test_note)
    if promoted.contest:
        terminal.say("\n" + "\n".join(promoted.contest.sentences()))
    terminal.say(f"\nRegistered version {promoted.version} as models:/{promoted.name}@{ALIAS}")
    terminal.say(f"Report: {terminal.shown(promoted.path)}")
    if promoted.wrote_params:
        terminal.say("params.yaml now holds this config. Commit it, with dvc.lock, to keep it.")
