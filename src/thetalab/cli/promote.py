"""Compare a run with the champion, write its settings into params.yaml, and register its model."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_id", nargs="?", metavar="RUN_ID", help="(default: the recommended or chosen run)"
    )
    parser.add_argument("--name", help="of the registered model (default: from the table and the target)")
    parser.add_argument(
        "--force", action="store_true", help="even if it is clearly worse, or cannot be compared"
    )


def run(args: argparse.Namespace) -> None:
    from thetalab.tracking.workspace import open_workspace

    with open_workspace(reading=True) as workspace:
        workspace.tracker.connect()
        from thetalab.report import terminal
        from thetalab.workflows.champion import ALIAS
        from thetalab.workflows.promote import promote

        promoted = promote(workspace, args.run_id, args.name, force=args.force)
    challenger = promoted.challenger
    if challenger.report:
        terminal.print_warnings(challenger.report.warnings)
        terminal.print_scores(challenger.report)
    terminal.say(challenger.test_note)
    if promoted.comparison:
        terminal.say("\n" + "\n".join(promoted.comparison))
    terminal.say(f"\nRegistered version {promoted.version} as models:/{promoted.name}@{ALIAS}")
    terminal.say(f"Report: {terminal.shown(challenger.report_path)}")
    if promoted.adopted:
        terminal.say(
            "params.yaml and the pipeline's outputs now hold this model. To keep it, commit "
            "params.yaml, dvc.lock and the table's .dvc file, and run `dvc push`."
        )
