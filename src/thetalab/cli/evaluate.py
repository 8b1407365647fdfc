"""Score a saved model on new rows whose targets are known."""

import argparse
import json
from pathlib import Path

from thetalab.cli.model_argument import add_model_and_table, check_output, open_model, workers_for
from thetalab.cli.options import add_by_option, add_jobs_option, add_metric_option
from thetalab.cli.table_options import read_options
from thetalab.workflows.outputs import require_page_or_nothing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_table(parser)
    add_metric_option(parser)
    add_by_option(parser)
    add_jobs_option(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("-o", "--out", type=Path, metavar="PAGE", help="also write a model card, in HTML")


def run(args: argparse.Namespace) -> None:
    from thetalab.base.messages import log
    from thetalab.monitor.evaluation import evaluate_table
    from thetalab.report import terminal
    from thetalab.report.content.groups import gains_table, group_tables

    model = open_model(args.model, trust=args.trust, finished=bool(args.out))
    check_output(args.out, args, model)
    if args.out:
        require_page_or_nothing(args.out)
    predictor, target = model.predictor, model.predictor.target
    options, workers = read_options(args), workers_for(args, model)
    found = evaluate_table(predictor, args.table, options, args.metric, args.by or (), workers)
    terminal.print_notes(found.notes)
    if args.out:
        from thetalab.report.model_card import write_model_card

        write_model_card(found, args.model, args.table, args.out)
        log.info("Page: %s", args.out)
    if args.json:
        print(json.dumps(found.to_json(), indent=2))
        return
    terminal.print_scorecard(found.card, found.metric, target, predictor.summary.get("costs"))
    predictions = found.card.scored
    tables = [gains_table(target, predictions), *group_tables(found.by, target, predictions, found.metric)]
    terminal.print_tables(filter(None, tables))
