"""The MLflow experiment that runs are logged to, and the place for its files."""

import os
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, LifecycleStage
from mlflow.exceptions import MlflowException

from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.records import RunQuery, StoreError
from thetalab.tracking.store import location
from thetalab.tracking.store.artifacts import local_folder
from thetalab.tracking.store.listing import search_runs

_CHOOSE_ROOT = (
    f"Set {location.ARTIFACT_ROOT_VARIABLE} to a folder or bucket that the whole team can reach, "
    "such as /mnt/team/models or s3://team/models"
)


def open_experiment(client: MlflowClient, project: Project) -> str:
    """The experiment's id. It is created if need be."""
    name = location.experiment_name()
    experiment = client.get_experiment_by_name(name)
    if experiment and experiment.lifecycle_stage == LifecycleStage.DELETED:
        _free_name(client, experiment)
        experiment = None
    if experiment is None:
        # The kind tells the UI which pages to show.
        marks = {tags.CREATOR: "true", "mlflow.experimentKind": "custom_model_development"}
        artifacts = _artifact_location(client, project)
        with suppress(MlflowException):  # Another process may have won the race to create it.
            client.create_experiment(name, artifacts, marks)
        experiment = client.get_experiment_by_name(name)
    if experiment is None:
        raise StoreError(f"The MLflow store would not create the experiment {name!r}.")
    if location.is_database(client.tracking_uri) and not location.database_file(project):
        _require_shared_location(experiment, project)
    return str(experiment.experiment_id)


def _artifact_location(client: MlflowClient, project: Project) -> str | None:
    """A tracking server chooses for itself. A database holds no files, so they need a place."""
    if database := location.database_file(project):
        return (database.parent / location.ARTIFACT_FOLDER).as_uri()
    if not location.is_database(client.tracking_uri):
        return None
    if root := os.environ.get(location.ARTIFACT_ROOT_VARIABLE):
        return root if "://" in root else Path(root).expanduser().absolute().as_uri()
    raise StoreError(
        "MLFLOW_TRACKING_URI names a database, which cannot hold models and reports. "
        f"{_CHOOSE_ROOT}, or give the address of an `mlflow server` instead."
    )


def _require_shared_location(experiment: Experiment, project: Project) -> None:
    """Release 0.1.0 sent a whole team's files to the project folder of whoever came first."""
    folder = local_folder(experiment.artifact_location)
    if not folder or folder.name != location.ARTIFACT_FOLDER or tags.CREATOR in experiment.tags:
        return
    home = folder.parent
    if home != project.home and (not home.exists() or Project(home, home).state.exists()):
        raise StoreError(
            f"The experiment {experiment.name!r} keeps its files in {folder}, which is in someone else's "
            f"project or is gone. {_CHOOSE_ROOT}, and MLFLOW_EXPERIMENT_NAME to a new name."
        )


def _free_name(client: MlflowClient, deleted: Experiment) -> None:
    """A deleted experiment keeps its name taken, and only a live one can be renamed."""
    experiment_id, our_runs = deleted.experiment_id, RunQuery({tags.KEY: None}, everywhere=True, limit=1)
    if tags.CREATOR not in deleted.tags and not search_runs(client, [experiment_id], our_runs):
        raise StoreError(
            f"The experiment {deleted.name!r} was deleted, and is not thetalab's to rename. "
            "Restore it, or set MLFLOW_EXPERIMENT_NAME to another name."
        )
    client.restore_experiment(experiment_id)
    client.rename_experiment(experiment_id, f"{deleted.name} (deleted, {experiment_id})")
    client.delete_experiment(experiment_id)
