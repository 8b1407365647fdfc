"""MLflow's model registry."""

import json
from collections.abc import Mapping
from functools import partial

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together
from thetalab.tracking import tags
from thetalab.tracking.store.artifacts import MODEL_FILE, local_folder
from thetalab.tracking.store.failures import ignoring
from thetalab.tracking.store.listing import every
from thetalab.tracking.store.writer import storable


def register(
    client: MlflowClient, run: Run, name: str, alias: str, given_tags: Mapping[str, str], description: str
) -> str:
    """Give the alias to the run's model, and `previous` to the version that had it."""
    if tags.MODEL_URI not in run.data.tags:
        raise UserError(f"The run {run.info.run_name!r} has no model to register.")
    with ignoring("RESOURCE_ALREADY_EXISTS"):
        client.create_registered_model(name)
    version = _version_for(client, run, name)
    scores = {key: f"{value:.6g}" for key, value in run.data.metrics.items() if key.startswith("test_")}
    for key, value in (scores | dict(given_tags)).items():
        client.set_model_version_tag(name, version, key, storable(value))
    if description:
        client.update_model_version(name, version, storable(description))
    displaced = client.get_registered_model(name).aliases.get(alias)
    if displaced is not None and str(displaced) != version:
        client.set_registered_model_alias(name, "previous", str(displaced))
    client.set_registered_model_alias(name, alias, version)
    return version


def _version_for(client: MlflowClient, run: Run, name: str) -> str:
    source, run_id = run.data.tags[tags.MODEL_URI], run.info.run_id
    for version in every(partial(client.search_model_versions, f"run_id = '{run_id}'")):
        if (version.name, version.source) == (name, source):
            return str(version.version)
    model = client.get_logged_model(source.removeprefix("models:/"))
    if folder := local_folder(model.artifact_location):
        # A registered model must outlive any damage to the cache, so this parts it from its hard links.
        copy_together({folder / MODEL_FILE: folder / MODEL_FILE})
    version = client.create_model_version(name, source, run_id, model_id=model.model_id)
    # By this tag the UI knows that a logged model is registered.
    listed = json.loads(model.tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
    listed.append({"name": name, "version": version.version})
    client.set_logged_model_tags(model.model_id, {MLFLOW_MODEL_VERSIONS: json.dumps(listed)})
    return str(version.version)
