"""Turning records into MLflow runs."""

import getpass
import json
import math
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils import mlflow_tags

from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.models.logged_model import log_model
from thetalab.tracking.records import DatasetInfo, Record, RunQuery, RunStatus, run_link
from thetalab.tracking.store.artifacts import local_folder, transfer
from thetalab.tracking.store.experiment import open_experiment
from thetalab.tracking.store.listing import search_runs

# PostgreSQL enforces the widths of MLflow's columns, and SQLite does not.
_LONGEST_NAME = 250
_LONGEST_VALUE = 5000


class RunWriter:
    def __init__(self, client: MlflowClient, project: Project) -> None:
        self._client = client
        self._project = project
        self._experiment_id = open_experiment(client, project)
        self._parent_ids: dict[str, str] = {}

    def write(self, record: Record) -> None:
        """The status comes last, so a finished run is a whole one."""
        run = self.find(record.key)
        if run and tags.REPORTED in run.data.tags:  # Only the count of its test rows' uses goes on.
            uses = {name: by for name, by in record.tags.items() if name.startswith(tags.TEST_USE_PREFIX)}
            record = Record(record.key, record.name, tags=uses)
        run_tags = self._tags(record)
        run = run or self._create(record.key, record.name, run_tags)
        self._log_values(run, record, run_tags)
        if record.dataset:
            self._client.log_inputs(run.info.run_id, [_dataset_input(record.dataset)])
        for name in record.files:
            self._log_file(run, self._project.home / name)
        if record.model and (model := self._project.home / record.model).exists():
            log_model(self._client, run.info.run_id, model, record.model_interface, self._project)
        if record.status == run.info.status:
            return
        if record.status == RunStatus.RUNNING:
            self._client.update_run(run.info.run_id, status=record.status)
        else:
            self._client.set_terminated(run.info.run_id, record.status)

    def find(self, key: str) -> Run | None:
        found = search_runs(self._client, [self._experiment_id], RunQuery({tags.KEY: key}, limit=1))
        return found[0] if found else None

    def _create(self, key: str, name: str, run_tags: dict[str, str]) -> Run:
        origin = {tags.KEY: key, mlflow_tags.MLFLOW_USER: _user(), mlflow_tags.MLFLOW_SOURCE_NAME: "thetalab"}
        return self._client.create_run(
            self._experiment_id, tags=run_tags | origin, run_name=storable(name, _LONGEST_NAME)
        )

    def _tags(self, record: Record) -> dict[str, str]:
        found, description = dict(record.tags), record.description
        if record.parent:
            found[mlflow_tags.MLFLOW_PARENT_RUN_ID] = self._parent_id(*record.parent)
        for tag, key in record.run_tags.items():
            if run := self.find(key):
                found[tag] = run.info.run_id
                page = f"#/experiments/{self._experiment_id}/runs/{run.info.run_id}"
                description = description.replace(run_link(key), page)
        if description:
            found[mlflow_tags.MLFLOW_RUN_NOTE] = description
        return {name: storable(value) for name, value in found.items()}

    def _parent_id(self, key: str, name: str) -> str:
        if key not in self._parent_ids:
            self._parent_ids[key] = (self.find(key) or self._create(key, name, {})).info.run_id
        return self._parent_ids[key]

    def _log_values(self, run: Run, record: Record, run_tags: dict[str, str]) -> None:
        params = {name: value for name, value in record.params.items() if name not in run.data.params}
        # MLflow would store infinity as a large number.
        finite = [point for point in record.metrics if math.isfinite(point[2])]
        self._client.log_batch(
            run.info.run_id,
            # With a fixed time, MLflow knows a repeated point for the same one.
            [Metric(name, value, run.info.start_time, step) for name, step, value in finite],
            [Param(name, storable(value)) for name, value in params.items()],
            [RunTag(name, value) for name, value in run_tags.items() if run.data.tags.get(name) != value],
        )

    def _log_file(self, run: Run, path: Path) -> None:
        if not path.exists():  # The cache may have been cleared while the record waited.
            return
        if folder := local_folder(run.info.artifact_uri):
            transfer(path, folder / path.name, self._project)
        else:
            self._client.log_artifact(run.info.run_id, str(path))


def storable(text: str, longest: int = _LONGEST_VALUE) -> str:
    """The text as any database takes it: short enough, valid Unicode, and free of NUL characters."""
    text = text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return "unknown"


def _dataset_input(table: DatasetInfo) -> DatasetInput:
    columns = [
        {"name": name, "type": kind, "required": False} for name, kind in table.get("columns", {}).items()
    ]
    dataset = Dataset(
        storable(table["name"], _LONGEST_NAME),
        table["digest"],
        source_type="local",
        source=json.dumps({"uri": table["source"]}),
        schema=json.dumps({"mlflow_colspec": columns}) if columns else None,
    )
    return DatasetInput(dataset, [InputTag(mlflow_tags.MLFLOW_DATASET_CONTEXT, "train")])
