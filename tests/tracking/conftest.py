import logging

import pytest

from thetalab.base.project import Project


@pytest.fixture(autouse=True)
def _no_store_of_the_developers(monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_DEFAULT_ARTIFACT_ROOT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    """Its name has the characters that a URI would have to escape."""
    home = tmp_path / "my project 100%20?"
    home.mkdir()
    return Project(home, home)


@pytest.fixture
def messages(caplog, monkeypatch):
    """Call this for what the user has been told, even after another test has set up the command's logging."""
    monkeypatch.setattr(logging.getLogger("thetalab"), "propagate", True)
    return lambda: [record.getMessage() for record in caplog.records if record.name == "thetalab"]
