"""MLflow's model registry."""

import json
from collections.abc import Mapping
from functools import partial

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from thetalab.base.errors import UserError
from thetalab.tracking import tags
from thetalab.tracking.records import RegisteredVersion
from thetalab.tracking.store.artifacts import MODEL_FILE, copy, local_folder
from thetalab.tracking.store.failures import ignoring
from thetalab.tracking.store.listing import every
from thetalab.tracking.store.writer import storable

PREVIOUS = "previous"


class Registry:
    def __init__(self, client: MlflowClient) -> None:
        self._client = client

    def register(
        self, run: Run, name: str, alias: str, given_tags: Mapping[str, str], description: str
    ) -> str:
        """Give the alias to the run's model, and `previous` to the version that had it."""
        if tags.MODEL_URI not in run.data.tags:
            raise UserError(f"The run {run.info.run_name!r} has no model to register.")
        with ignoring("RESOURCE_ALREADY_EXISTS"):
            self._client.create_registered_model(name)
        version = str(self._version_for(run, name).version)
        scores = {key: f"{value:.6g}" for key, value in run.data.metrics.items() if key.startswith("test_")}
        for key, value in (scores | dict(given_tags)).items():
            self._client.set_model_version_tag(name, version, key, storable(value))
        if description:
            self._client.update_model_version(name, version, storable(description))
        displaced = self._client.get_registered_model(name).aliases.get(alias)
        if displaced is not None and str(displaced) != version:
            self._client.set_registered_model_alias(name, PREVIOUS, str(displaced))
        self._client.set_registered_model_alias(name, alias, version)
        return version

    def version(self, name: str, alias: str | None) -> RegisteredVersion | None:
        """The version with this alias, or without one the newest."""
        with ignoring("RESOURCE_DOES_NOT_EXIST"):
            if number := _number(self._client.get_registered_model(name), alias):
                run_id = self._client.get_model_version(name, str(number)).run_id
                return RegisteredVersion(name, str(number), run_id or None)
        return None

    def _version_for(self, run: Run, name: str) -> ModelVersion:
        source, run_id = run.data.tags[tags.MODEL_URI], run.info.run_id
        for version in every(partial(self._client.search_model_versions, f"run_id = '{run_id}'")):
            if (version.name, version.source) == (name, source):
                return version  # type: ignore[no-any-return]
        model = self._client.get_logged_model(source.removeprefix("models:/"))
        if folder := local_folder(model.artifact_location):
            # A registered model must outlive any damage to the cache, with which it shared this file.
            copy(folder / MODEL_FILE, folder / MODEL_FILE)
        version = self._client.create_model_version(name, source, run_id, model_id=model.model_id)
        # By this tag the UI knows that a logged model is registered.
        listed = [
            *json.loads(model.tags.get(tags.MODEL_VERSIONS, "[]")),
            {"name": name, "version": version.version},
        ]
        self._client.set_logged_model_tags(model.model_id, {tags.MODEL_VERSIONS: json.dumps(listed)})
        return version


def _number(model: RegisteredModel, alias: str | None) -> int | None:
    if alias:
        return int(model.aliases[alias]) if alias in model.aliases else None
    return max((int(version.version) for version in model.latest_versions or ()), default=None)
