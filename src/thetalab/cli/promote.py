"""Compare a run with the champion, write its settings into params.yaml, and register its model."""

import argparse
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.cli.options import add_trust_option
from thetalab.tracking.workspace import open_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_id", nargs="?", metavar="RUN_ID", help="(default: the recommended or chosen run)"
    )
    parser.add_argument("--name", help="of the registered model (default: from the table and the target)")
    parser.add_argument(
        "--force", action="store_true", help="even if it is clearly worse, or cannot be compared"
    )
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.run_id and Path(args.run_id).is_file():
        raise UserError(
            "promote takes a run, not a file. Give the id that `fit` showed, or none for its last choice."
        )
    with open_workspace(reading=True, trust=args.trust) as workspace:
        workspace.tracker.connect()
        from thetalab.workflows.promote import promote

        promote(workspace, args.run_id, args.name, force=args.force)
