"""Write a model as ONNX or as one SQL query, after checking that it predicts as the model does."""

import argparse
from pathlib import Path

from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.cli.model_argument import add_model, open_model
from thetalab.workflows.outputs import require_harmless


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, metavar="FILE", help="FILE.onnx or FILE.sql")
    add("--table", metavar="NAME", help="for SQL: the table to score, as NAME or SCHEMA.NAME")
    add("--dialect", metavar="D", help="for SQL: duckdb, postgres, sqlite, bigquery, databricks or snowflake")


def run(args: argparse.Namespace) -> None:
    require_harmless(args.out, Project.find(), [args.model])
    model = open_model(args.model, trust=args.trust)
    difference = model.export(args.out, table=args.table, dialect=args.dialect)
    log.info("Wrote %s. On made-up rows it differs from the model by at most %.1g.", args.out, difference)
