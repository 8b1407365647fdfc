"""Where the store is, and what can be done to the embedded one without the cost of importing MLflow."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from thetalab.base.project import Project
from thetalab.tracking.records import KEY_TAG

_ARTIFACTS = "mlartifacts"
_ABSOLUTE_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "thetalab"


def own_uri() -> str | None:
    """The store that the user has chosen in place of the embedded one."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database(project: Project) -> Path:
    return project.home / "mlflow.db"


def has_store(project: Project) -> bool:
    return bool(own_uri()) or database(project).exists() or project.outbox.exists()


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/:')}"


def tracking_uri(project: Project) -> str:
    return own_uri() or sqlite_uri(database(project))


def artifact_uri(project: Project) -> str:
    return (project.home / _ARTIFACTS).as_uri()


def follow_move(project: Project) -> None:
    """MLflow stores absolute paths. Point them at the project's folder as it is named now."""
    here = artifact_uri(project)
    with closing(sqlite3.connect(database(project), timeout=60)) as store, store:
        found = store.execute("SELECT artifact_location FROM experiments").fetchall()
        for (old,) in {row for row in found if row[0].endswith(f"/{_ARTIFACTS}") and row[0] != here}:
            for table, column in _ABSOLUTE_PATHS.items():
                store.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"here": here, "old": old},
                )


def is_logged(project: Project, key: str) -> bool:
    """True only if the embedded store holds this run, finished, and nothing waits to be logged."""
    if own_uri() or not database(project).exists() or any(project.outbox.rglob("*.json")):
        return False
    try:
        follow_move(project)
        with closing(sqlite3.connect(database(project), timeout=60)) as store:
            found = store.execute(
                "SELECT 1 FROM runs JOIN tags USING (run_uuid) JOIN experiments USING (experiment_id) "
                "WHERE key = ? AND value = ? AND experiments.name = ? "
                "AND status = 'FINISHED' AND runs.lifecycle_stage = 'active'",
                (KEY_TAG, key, experiment_name()),
            )
            return found.fetchone() is not None
    except sqlite3.Error:
        return False  # Opening it through MLflow will say what is wrong.
