"""Where the store is."""

import os
from pathlib import Path
from urllib.parse import unquote

from thetalab.base.project import Project

ARTIFACT_FOLDER = "mlartifacts"
ARTIFACT_ROOT_VARIABLE = "MLFLOW_DEFAULT_ARTIFACT_ROOT"

_SQLITE = "sqlite:///"
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "thetalab"


def chosen_uri() -> str | None:
    """The store that the user has chosen in place of the project's own."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database_file(project: Project) -> Path | None:
    """The embedded store's SQLite file, or None if the store is on a server."""
    uri = chosen_uri()
    if uri is None:
        return project.home / "mlflow.db"
    if uri.startswith(_SQLITE) and "?" not in uri:
        return Path(unquote(uri.removeprefix(_SQLITE))).absolute()
    return None


def is_database(uri: str) -> bool:
    """Whether MLflow would open this store itself, with no tracking server between."""
    return uri.startswith(("sqlite", *_DATABASE_SERVERS))


def enter_store(project: Project) -> str:
    """Change to the embedded store's folder, if there is one, and return the store's URI from there.

    SQLAlchemy 2.0 and 2.1 disagree on how a URI spells a folder such as `my project`, so it names none.
    """
    database = database_file(project)
    if database is None:
        return os.environ["MLFLOW_TRACKING_URI"]
    database.parent.mkdir(parents=True, exist_ok=True)
    os.chdir(database.parent)
    os.environ["MLFLOW_TRACKING_URI"] = uri = _SQLITE + database.name
    return uri
