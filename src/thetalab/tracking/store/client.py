"""The store as MLflow's client opens it. Only the store's own process imports this."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities import ViewType

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together
from thetalab.base.project import Project
from thetalab.tracking.models.registry import register
from thetalab.tracking.records import RegisteredVersion, RunQuery, RunStatus, StoredRun
from thetalab.tracking.store import location, schema
from thetalab.tracking.store.artifacts import MODEL_FILE
from thetalab.tracking.store.embedded import EmbeddedStore
from thetalab.tracking.store.failures import first_line, ignoring, is_permanent
from thetalab.tracking.store.listing import every, search_runs
from thetalab.tracking.store.outbox import Outbox, read_record
from thetalab.tracking.store.writer import RunWriter


class Store:
    """`Tracker` describes the methods that it shares."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._outbox = Outbox(project)
        uri = location.enter_store(project)
        if database := location.database_file(project):
            schema.prepare_embedded(EmbeddedStore(database))
            EmbeddedStore(database).follow_move()
        elif location.is_database(uri):
            schema.require_no_migration(uri)
        with self._outbox.lock("store"):  # The first client on a database adds its default experiment.
            self._client = mlflow.MlflowClient(uri)

    @cached_property
    def _writer(self) -> RunWriter:
        """Made at the first write, since it creates the experiment."""
        return RunWriter(self._client, self._project)

    def flush(self) -> list[str]:
        """Log what waits in the outbox. Returns a message for each record that had to be set aside."""
        with self._outbox.lock("store"):
            return [message for path in self._outbox.waiting() if (message := self._log(path))]

    def runs(self, query: RunQuery) -> list[StoredRun]:
        if query.everywhere:
            experiments = every(partial(self._client.search_experiments, ViewType.ALL))
        else:
            experiments = [self._client.get_experiment_by_name(location.experiment_name())]
        found = search_runs(self._client, [each.experiment_id for each in experiments if each], query)
        return [
            StoredRun(
                run.info.run_id,
                run.info.run_name,
                RunStatus(run.info.status),
                run.data.tags,
                run.data.metrics,
                run.data.params,
                run.info.experiment_id,
            )
            for run in found
        ]

    def download(self, run_id: str, name: str, target: Path) -> None:
        with TemporaryDirectory() as folder:
            copy_together({target: Path(self._client.download_artifacts(run_id, name, folder))})

    def download_model(self, address: str, target: Path) -> None:
        with TemporaryDirectory() as folder:
            model_file = Path(mlflow.artifacts.download_artifacts(address, dst_path=folder), MODEL_FILE)
            if not model_file.exists():
                raise UserError(f"{address} is not a thetalab model.")
            copy_together({target: model_file})

    def register(self, key: str, name: str, alias: str, tags: Mapping[str, str], description: str) -> str:
        if not (run := self._writer.find(key)):
            raise UserError(f"The run is not in the MLflow store, so it cannot be registered as {name!r}.")
        return register(self._client, run, name, alias, tags, description)

    def registered(self, name: str, alias: str | None) -> RegisteredVersion | None:
        with ignoring("RESOURCE_DOES_NOT_EXIST"):
            model = self._client.get_registered_model(name)
            newest = max((int(each.version) for each in model.latest_versions or ()), default=None)
            if number := model.aliases.get(alias) if alias else newest:
                run_id = self._client.get_model_version(name, str(number)).run_id
                return RegisteredVersion(name, str(number), run_id or None)
        return None

    def _log(self, path: Path) -> str | None:
        writer, subject = self._writer, "A run"
        try:
            record = read_record(path)
            subject = f"The run {record.name!r}"
            writer.write(record)
        except Exception as error:
            if not is_permanent(error):
                raise
            kept = self._outbox.set_aside(path)
            return f"{subject} cannot be logged to MLflow: {first_line(error)}. It is set aside as {kept}."
        path.unlink()
        return None
