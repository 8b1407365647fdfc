"""Serving the MLflow UI."""

import os
import sys
from typing import NoReturn

from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.tracking import location
from thetalab.tracking.store import Store

HOST = "127.0.0.1"


def serve_ui(project: Project, port: int) -> NoReturn:
    """Become the MLflow server, with one worker and no job runners: half the wait, a fifth of the memory."""
    store = Store(project)
    store.flush()
    # The front page opens on MLflow's tools for language models.
    page = f"#/experiments/{store.experiment_id}/runs?workflowType=machine_learning"
    log.info("In about ten seconds, the runs will be at this address. Ctrl-C stops the server.")
    print(f"http://{HOST}:{port}/{page}", flush=True)
    os.chdir(project.home)
    environment = os.environ | {
        # Not on the command line, where anyone could read a password in it.
        "MLFLOW_BACKEND_STORE_URI": location.tracking_uri(project),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "ui", *options], environment)
