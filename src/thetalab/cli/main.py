"""The `thetalab` command. Only the chosen subcommand is imported, and that imports the rest as it runs."""

import argparse
import gc
import io
import sys
from importlib import import_module

from thetalab.base.messages import talking_to_user

COMMANDS = {
    "fit": "search for the best model of a table, and report the evidence",
    "predict": "predict new rows with a saved model",
    "explain": "say what a model leans on, or why it predicts each row as it does",
    "drift": "say how a new table differs from the one that a model learned from",
    "evaluate": "score a saved model on new labelled rows",
    "export": "write a model as ONNX or SQL, which runs without thetalab",
    "inspect": "show how a table is read",
    "init": "start a git and DVC project",
    "run": "train one config, or with -m a sweep",
    "compare": "rank the runs that can be compared",
    "report": "write a run's HTML report",
    "promote": "make a run the champion, unless it is clearly worse",
    "upgrade": "bring a project from an earlier release up to date",
    "ui": "open the MLflow UI on this project's runs",
}


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and free few, so collecting often is wasted.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack λ, or a column's accents.
    name, *arguments = sys.argv[1:] or [""]
    if name not in COMMANDS:
        overview = _overview()
        overview.parse_args()
        overview.error("the command comes first")
    command = import_module(f"thetalab.cli.{name}")
    # Resolving conflicts lets `run` bring a --help of its own.
    parser = argparse.ArgumentParser(
        f"thetalab {name}", description=command.__doc__, allow_abbrev=False, conflict_handler="resolve"
    )
    command.add_arguments(parser)
    # A command that declares `rest` hands what is not its own to Hydra.
    if parser.get_default("rest") is None:
        args = parser.parse_args(arguments)
    else:
        args, args.rest = parser.parse_known_args(arguments)
    with talking_to_user():
        command.run(args)
    gc.freeze()  # Or Python would search all that was imported for garbage, several times, as it exits.


def _overview() -> argparse.ArgumentParser:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(
        "thetalab",
        description="From a table to a supervised model, with the evidence for it.",
        epilog="Start with: thetalab fit TABLE --target COLUMN --out result",
    )
    parser.add_argument("--version", action="version", version=f"thetalab {version('thetalab')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
