"""Write a run's settings into params.yaml, reproduce it, score the test rows, and register the model."""

import argparse

from thetalab.cli.shared import open_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", nargs="?", metavar="RUN_ID", help="(default: the recommended run)")
    parser.add_argument("--name", help="of the registered model (default: from the table and the target)")


def run(args: argparse.Namespace) -> None:
    with open_workspace(reading=True) as workspace:
        from thetalab.cli import printing
        from thetalab.workflows.promote import ALIAS, promote

        promoted = promote(workspace, args.run_id, args.name)
    printing.print_warnings(promoted.report.warnings)
    printing.print_scores(promoted.report)
    print(promoted.opening.note)
    print(f"\nRegistered version {promoted.version} as models:/{promoted.name}@{ALIAS}")
    print(f"Report: {printing.shown(promoted.path)}")
    if workspace.project.has_pipeline:
        print("params.yaml now holds this config. Commit it, with dvc.lock, to keep it.")
