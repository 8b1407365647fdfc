"""Score a saved model on new rows whose targets are known."""

import argparse
import json

from thetalab.cli.model_argument import add_model_and_table, open_model
from thetalab.cli.options import add_metric_option
from thetalab.cli.table_options import read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    add_metric_option(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> None:
    from thetalab.evaluation.options import check_metric, default_metric
    from thetalab.monitor import score_table
    from thetalab.report import terminal

    predictor = open_model(args.model).predictor
    metric = args.metric or default_metric(predictor.target.task)
    check_metric(metric, predictor.target.task)
    card, notes = score_table(predictor, args.table, read_options(args), metric)
    terminal.print_notes(notes)
    if args.json:
        print(json.dumps(card.summary(metric), indent=2))
    else:
        terminal.print_scorecard(card, metric, predictor.target, predictor.summary.get("costs"))
