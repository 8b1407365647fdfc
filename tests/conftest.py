"""Settings for every test, and the closing note on what a run left out."""

import gc
import os
import shutil

import pytest
from outside import NO_OUTSIDE_DATA, OUTSIDE, ROOT

from thetalab.base.project import Project
from thetalab.tracking.store.worker import OFFLINE_MLFLOW

os.environ.update(OFFLINE_MLFLOW)
gc.set_threshold(100_000)  # As in the command: imports make many objects and free few.


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would search all the libraries that the tests import.


def pytest_unconfigure(config):
    """Skipped tests are easily missed, so the last lines say why any were."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or hasattr(config, "workerinput"):
        return
    skipped = {}
    for report in terminal.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        skipped.setdefault(reason, []).append(report.nodeid.partition("::")[0])
    for reason, files in skipped.items():
        terminal.line(f"LEFT OUT, {len(files)} skipped: {reason}", yellow=True, bold=True)
        terminal.line(f"  In {', '.join(sorted(set(files)))}")
    if NO_OUTSIDE_DATA in skipped:
        terminal.line(f"  The data was looked for in {OUTSIDE}.")


@pytest.fixture
def own_project(tmp_path):
    """A copy of the stock project's settings in `tmp_path`, for a test to edit."""
    for name in ("conf", "pipelines"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    return Project(tmp_path, tmp_path)
