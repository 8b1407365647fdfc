"""Say how a table differs from the training table. It exits with 3 on drift, or 4 if a check was not made."""

import argparse
import json
import sys
from pathlib import Path

from thetalab.cli.model_argument import add_model_and_table, check_output, open_model
from thetalab.cli.table_options import read_options
from thetalab.workflows.outputs import require_page_or_nothing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("-o", "--out", type=Path, metavar="PAGE", help="also write an HTML page with plots")


def run(args: argparse.Namespace) -> None:
    from thetalab.base.messages import log
    from thetalab.monitor import drift_findings, table_drift

    model = open_model(args.model, trust=args.trust, finished=True)
    check_output(args.out, args, model)
    if args.out:
        require_page_or_nothing(args.out)
    drift = table_drift(model.predictor, args.table, read_options(args))
    findings = drift_findings(drift)
    if args.out:
        from thetalab.report.drift_page import write_drift_page

        write_drift_page(drift, args.table.name, args.out)
        log.info("Page: %s", args.out)
    print(json.dumps(findings, indent=2) if args.json else findings, flush=True)
    if findings["alarm"]:
        sys.exit(3 if drift.found else 4)  # An error exits with 1, and a mistake on the command line with 2.
