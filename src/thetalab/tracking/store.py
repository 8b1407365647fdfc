"""Reading and writing the MLflow store."""

import getpass
import io
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import requests
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from thetalab.base.errors import UserError
from thetalab.base.files import replacing
from thetalab.base.hashing import file_digest
from thetalab.base.messages import redact
from thetalab.base.project import Project
from thetalab.tracking import location
from thetalab.tracking.outbox import Outbox
from thetalab.tracking.records import KEY_TAG, MODEL_TAG, Record, StoredRun, StoreError

# A record that the store refuses would be refused again, and must not hold up the ones behind it.
_REFUSALS = {"INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST"}
_MODEL_HASH = "thetalab.model_hash"


class Store:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._outbox = Outbox(project)
        self._uri = location.tracking_uri(project)
        self._parent_ids: dict[str, str] = {}
        with self._reaching(), self._outbox.lock("store"):
            if not location.own_uri():
                self._prepare_embedded()
            mlflow.set_tracking_uri(self._uri)
            self._client = mlflow.MlflowClient()
            self.experiment_id = self._open_experiment()
            mlflow.set_experiment(experiment_id=self.experiment_id)  # Logged models go where this says.

    def flush(self) -> list[str]:
        """Log what waits in the outbox. Returns a message for each record that was refused."""
        refusals = []
        with self._reaching(), self._outbox.lock("store"):
            for path, record in self._outbox.waiting():
                try:
                    self._log(record)
                    path.unlink()
                except MlflowException as error:
                    if error.error_code not in _REFUSALS:
                        raise
                    kept = path.replace(path.with_suffix(".refused"))
                    refusals.append(f"MLflow refused the run {record.name!r}: {error} It is kept in {kept}.")
        return refusals

    def runs(self, tags: dict[str, str], everywhere: bool = False) -> list[StoredRun]:
        """The runs that have all these tags, newest first. The values are ours, never users' text."""
        with self._reaching():
            return [_stored(run) for run in self._search(tags, everywhere)]

    def run(self, run_id: str) -> StoredRun:
        """By its id, or by the start of it as the leaderboard shows."""
        with self._reaching():
            matches = [run for run in self._search({}) if run.info.run_id.startswith(run_id)]
        if len(matches) != 1:
            found = f"{len(matches)} runs have" if matches else "No run has"
            raise UserError(f"{found} an id that starts with {run_id!r}. `thetalab compare` lists them.")
        return _stored(matches[0])

    def download(self, run_id: str, name: str, target: Path) -> None:
        with self._reaching(), TemporaryDirectory() as folder, replacing(target) as scratch:
            shutil.move(self._client.download_artifacts(run_id, name, folder), scratch)

    def download_model(self, address: str, target: Path) -> None:
        """The model file behind an address such as `models:/name@alias`."""
        with self._reaching(), TemporaryDirectory() as folder:
            model = Path(mlflow.artifacts.download_artifacts(address, dst_path=folder))
            shutil.move(model / "data/model.npz", target)

    def register(self, key: str, name: str, alias: str) -> str:
        """Give the alias to the model of the run with this key. Returns the version."""
        with self._reaching():
            run = self._search({KEY_TAG: key})[0]
            versions = self._client.search_model_versions(f"run_id = '{run.info.run_id}'")
            version = next((version for version in versions if version.name == name), None)
            with redirect_stderr(io.StringIO()):  # MLflow would announce it, as the command does.
                version = version or mlflow.register_model(run.data.tags[MODEL_TAG], name)
            self._client.set_registered_model_alias(name, alias, version.version)
        return str(version.version)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        # MLflow lets the errors of requests, SQLAlchemy and the file system through.
        except Exception as error:
            cause = str(error).partition("\n")[0]
            unanswered = isinstance(error.__context__, requests.ConnectionError | requests.Timeout)
            what = "does not answer." if unanswered else f"says: {cause.rstrip('.')}."
            raise StoreError(redact(f"The MLflow store at {self._uri} {what}")) from None

    def _prepare_embedded(self) -> None:
        database = location.database(self._project)
        if not database.exists() or not database.stat().st_size:
            # Made aside, since a store whose making was interrupted cannot be opened again.
            scratch = self._project.state / "new-store.db"
            for leftover in scratch.parent.glob(f"{scratch.name}*"):
                leftover.unlink()
            mlflow.MlflowClient(location.sqlite_uri(scratch))
            scratch.replace(database)
        location.follow_move(self._project)

    def _open_experiment(self) -> str:
        name = location.experiment_name()
        found = self._client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            self._free_name(found.experiment_id, name)
        if not found or found.lifecycle_stage == "deleted":
            artifacts = None if self._uri.startswith("http") else location.artifact_uri(self._project)
            # The tag tells the UI what kind of runs these are. Others may have won the race to create it.
            with suppress(MlflowException):
                kind = {"mlflow.experimentKind": "custom_model_development"}
                self._client.create_experiment(name, artifacts, kind)
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            raise StoreError(f"The MLflow store would not create the experiment {name!r}.")
        return str(experiment.experiment_id)

    def _free_name(self, experiment_id: str, name: str) -> None:
        """A deleted experiment keeps its name taken, and only a live one can be renamed."""
        self._client.restore_experiment(experiment_id)
        self._client.rename_experiment(experiment_id, f"{name} (deleted, {experiment_id})")
        self._client.delete_experiment(experiment_id)

    def _search(self, tags: dict[str, str], everywhere: bool = False) -> list[Run]:
        condition = " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        view, experiments = ViewType.ACTIVE_ONLY, [self.experiment_id]
        if everywhere:  # In any experiment, deleted or not.
            view = ViewType.ALL
            experiments = [each.experiment_id for each in self._client.search_experiments(view)]
        runs: list[Run] = []
        token = None
        while True:
            page = self._client.search_runs(experiments, condition, view, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _find_or_create(self, key: str, name: str, tags: dict[str, str]) -> Run:
        if found := self._search({KEY_TAG: key}):
            return found[0]
        origin = {KEY_TAG: key, "mlflow.user": getpass.getuser(), "mlflow.source.name": "thetalab"}
        return self._client.create_run(self.experiment_id, tags=tags | origin, run_name=name)

    def _parent_id(self, key: str, name: str) -> str:
        if key not in self._parent_ids:
            self._parent_ids[key] = self._find_or_create(key, name, {}).info.run_id
        return self._parent_ids[key]

    def _log(self, record: Record) -> None:
        tags = dict(record.tags)
        if record.parent:
            tags["mlflow.parentRunId"] = self._parent_id(*record.parent)
        for tag, key in record.run_tags.items():
            if found := self._search({KEY_TAG: key}):
                tags[tag] = found[0].info.run_id
        run = self._find_or_create(record.key, record.name, tags)
        run_id = run.info.run_id
        self._client.log_batch(
            run_id,
            # With a fixed time, MLflow knows a repeated point for the same one.
            [Metric(name, value, run.info.start_time, step) for name, step, value in record.metrics],
            [Param(name, value) for name, value in record.params.items() if name not in run.data.params],
            [RunTag(name, value) for name, value in tags.items() if run.data.tags.get(name) != value],
        )
        if data := record.dataset:
            dataset = Dataset(data["name"], data["digest"], "local", json.dumps({"uri": data["source"]}))
            self._client.log_inputs(
                run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "train")])]
            )
        for path in (self._project.home / name for name in record.files):
            if path.exists():
                self._client.log_artifact(run_id, str(path))
        if record.model and (model := self._project.home / record.model).exists():
            self._log_model(run, model)
        if record.status == "RUNNING":
            self._client.update_run(run_id, status="RUNNING")
        elif record.status != run.info.status:
            self._client.set_terminated(run_id, record.status)

    def _log_model(self, run: Run, model: Path) -> None:
        """Again only if it is another, as when a search is resumed with a larger budget."""
        run_id, contents = run.info.run_id, file_digest(model)
        if run.data.tags.get(_MODEL_HASH) != contents:
            from thetalab.tracking.pyfunc import log_model

            self._client.set_tag(run_id, MODEL_TAG, log_model(run_id, model))
            self._client.set_tag(run_id, _MODEL_HASH, contents)


def _stored(run: Run) -> StoredRun:
    return StoredRun(run.info.run_id, run.info.run_name, run.info.status, run.data.tags, run.data.metrics)
