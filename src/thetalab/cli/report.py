"""Write the HTML report of a run, or of a sweep."""

import argparse
from pathlib import Path

from thetalab.cli.shared import open_lab


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID", help="or the start of it")
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="(default: a file in reports/)")


def run(args: argparse.Namespace) -> None:
    with open_lab(reading=True) as lab:
        from thetalab.cli.printing import shown
        from thetalab.selection.looking_back import write_stored_report

        print(shown(write_stored_report(lab, args.run_id, args.out)))
