"""Write the HTML report of a run, or of a sweep."""

import argparse
from pathlib import Path

from thetalab.cli.options import add_trust_option
from thetalab.tracking.workspace import open_workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID", help="or the start of it")
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="(default: a file in reports/)")
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    with open_workspace(reading=True, trust=args.trust) as workspace:
        from thetalab.report.terminal import shown
        from thetalab.workflows.report import write_stored_report

        print(shown(write_stored_report(workspace, args.run_id, args.out)))
