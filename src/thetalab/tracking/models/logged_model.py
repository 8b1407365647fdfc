"""Logging a model file as an MLflow pyfunc model."""

import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric, Run, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_SOURCE_NAME

from thetalab.base.hashing import file_digest
from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.models.model_folder import write_model_folder
from thetalab.tracking.models.model_interface import ModelInterface, interface_of
from thetalab.tracking.store.artifacts import MODEL_FILE, local_folder, transfer
from thetalab.tracking.store.failures import ignoring


def log_model(
    client: MlflowClient, run_id: str, model_file: Path, interface: ModelInterface | None, project: Project
) -> None:
    """A run gets a second model only if it is another, as when a sweep's trial is trained again."""
    run, contents = client.get_run(run_id), file_digest(model_file)
    if _holds(client, run, contents):
        return
    if not interface or interface["digest"] != contents:
        interface = interface_of(model_file)
    model = client.create_logged_model(
        run.info.experiment_id, _name_of(run), run_id, {MLFLOW_SOURCE_NAME: "thetalab"}, run.data.params
    )
    identifiers = {
        "run_id": run_id,
        "model_id": model.model_id,
        "model_uuid": model.model_id,
        "artifact_path": model.artifact_location,
    }
    with TemporaryDirectory() as draft:
        write_model_folder(Path(draft), interface, identifiers)
        # A folder on this machine takes the file directly, so that it can be shared with the cache.
        transfer(model_file, (local_folder(model.artifact_location) or Path(draft)) / MODEL_FILE, project)
        client.log_model_artifacts(model.model_id, draft)
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    client.log_batch(
        run_id,
        metrics=_scores(run, model),
        tags=[RunTag(tags.MODEL_URI, model.model_uri), RunTag(tags.MODEL_HASH, contents)],
    )


def _name_of(run: Run) -> str:
    """The run's own, less the marks that MLflow refuses in a model's name."""
    return re.sub(r"[/:%\"']", "", str(run.info.run_name)).replace(".", "·") or "model"


def _holds(client: MlflowClient, run: Run, contents: str) -> bool:
    """Whether the run has this model already, and undamaged as far as this machine can see."""
    if run.data.tags.get(tags.MODEL_HASH) == contents:
        with ignoring("RESOURCE_DOES_NOT_EXIST"), suppress(FileNotFoundError):
            model = client.get_logged_model(run.data.tags[tags.MODEL_URI].removeprefix("models:/"))
            folder = local_folder(model.artifact_location)
            return not folder or file_digest(folder / MODEL_FILE) == contents
    return False


def _scores(run: Run, model: LoggedModel) -> list[Metric]:
    """The run's validation and test scores and its table, for the model's page in the UI."""
    inputs = run.inputs.dataset_inputs if run.inputs else []
    table = next(((each.dataset.name, each.dataset.digest) for each in inputs), ())
    return [
        Metric(name, value, run.info.start_time, 0, model.model_id, *table)
        for name, value in run.data.metrics.items()
        if name.startswith(("val_", "test_")) and "/" not in name
    ]
