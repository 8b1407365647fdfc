"""Serve the MLflow UI for this project's runs, on this machine only."""

import argparse
import socket

from thetalab.base.errors import UserError
from thetalab.base.messages import redact
from thetalab.base.project import Project
from thetalab.tracking.store.location import chosen_uri


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-p", "--port", type=int, default=5000, help="(default: 5000)")


def run(args: argparse.Namespace) -> None:
    if (uri := chosen_uri()) and uri.startswith("http"):
        print(f"The runs are on a tracking server, which has the UI: {redact(uri)}")
        return
    from thetalab.tracking.store.ui import HOST, serve_ui

    try:
        socket.create_server((HOST, args.port)).close()
    except (OSError, OverflowError):
        raise UserError(f"Port {args.port} cannot be used. Choose another with --port.") from None
    serve_ui(Project.find(), args.port)
