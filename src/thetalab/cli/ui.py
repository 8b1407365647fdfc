"""Serve the MLflow UI for this project's runs, on this machine only."""

import argparse
import os
import socket
import subprocess
import sys

from thetalab.base.errors import UserError
from thetalab.base.messages import log, redact
from thetalab.base.project import Project
from thetalab.tracking.store import location
from thetalab.tracking.store.worker import OFFLINE_MLFLOW
from thetalab.tracking.tracker import Tracker

HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-p", "--port", type=int, default=5000, help="(default: 5000)")


def run(args: argparse.Namespace) -> None:
    """Become the MLflow server, with one worker and no job runners: half the wait, a fifth of the memory."""
    project, port = Project.find(), args.port
    if (uri := location.chosen_uri()) and uri.startswith("http"):
        print(f"The runs are on a tracking server, which has the UI: {redact(uri)}")
        return
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        raise UserError(f"Port {port} cannot be used. Choose another with --port.") from None
    with Tracker(project, reading=True) as tracker:
        newest = tracker.runs({}, limit=1)
        if not newest:
            raise UserError(f"There are no runs in {project.home} yet. Make one with `thetalab run`.")
        tracker.wait()  # This refuses a store that the server would migrate.
    # The front page opens on MLflow's tools for language models.
    page = f"#/experiments/{newest[0].experiment_id}/runs?workflowType=machine_learning"
    log.info("In about ten seconds, the runs will be at this address. Ctrl-C stops the server.")
    print(f"http://{HOST}:{port}/{page}", flush=True)
    settings = {
        # Not on the command line, where anyone could read a password in it.
        "MLFLOW_BACKEND_STORE_URI": location.enter_store(project),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    environment = OFFLINE_MLFLOW | {"MLFLOW_LOGGING_LEVEL": "ERROR"} | os.environ | settings
    command = [sys.executable, "-P", "-m", "mlflow", "ui", f"--host={HOST}", f"--port={port}", "--workers=1"]
    if sys.platform == "win32":  # There `execve` would return to the shell and leave the server behind.
        sys.exit(subprocess.run(command, env=environment).returncode)
    os.execve(sys.executable, command, environment)
