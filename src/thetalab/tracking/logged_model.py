"""Logging a model file as an MLflow pyfunc model."""

import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric, Run, RunTag
from mlflow.models import Model, ModelSignature, infer_signature
from mlflow.models.utils import _save_example
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from thetalab import load
from thetalab.base.hashing import file_digest
from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.artifacts import MODEL_FILE, copy, local_folder, transfer
from thetalab.tracking.bundle import bundled_name, write_bundle
from thetalab.tracking.failures import ignoring
from thetalab.tracking.pyfunc import INTERVAL, NO_INTERVAL

REQUIREMENTS = (
    "mlflow",
    "duckdb",
    "numpy",
    "pandas",
    "psutil",
    "pyarrow",
    "pydantic",
    "python-dateutil",
    "scipy",
)
"""The packages that predicting imports."""

_CODE_FILE = "code.zip"
_CONDA_FILE = "conda.yaml"
_PYTHON_FILE = "python_env.yaml"
_REQUIREMENTS_FILE = "requirements.txt"


def log_model(client: MlflowClient, run_id: str, model_file: Path, project: Project) -> None:
    """A run gets a second model only if it is another, as when a search is resumed with a larger budget."""
    run, contents = client.get_run(run_id), file_digest(model_file)
    if _holds(client, run, contents):
        return
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        description = _describe(model_file, draft)
        model = client.create_logged_model(
            run.info.experiment_id, "model", run_id, {tags.SOURCE: "thetalab"}, run.data.params
        )
        description.run_id, description.artifact_path = run_id, model.artifact_location
        description.model_id = description.model_uuid = model.model_id
        description.save(draft / "MLmodel")
        _upload(client, model, draft, model_file, project)
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    client.log_batch(
        run_id,
        metrics=_scores(run, model),
        tags=[RunTag(tags.MODEL_URI, model.model_uri), RunTag(tags.MODEL_HASH, contents)],
    )


def _holds(client: MlflowClient, run: Run, contents: str) -> bool:
    """Whether the run has this model already, and undamaged as far as this machine can see."""
    if run.data.tags.get(tags.MODEL_HASH) == contents:
        with ignoring("RESOURCE_DOES_NOT_EXIST"), suppress(FileNotFoundError):
            model = client.get_logged_model(run.data.tags[tags.MODEL_URI].removeprefix("models:/"))
            folder = local_folder(model.artifact_location)
            return not folder or file_digest(folder / MODEL_FILE) == contents
    return False


def _describe(model_file: Path, folder: Path) -> Model:
    """Write all of the model's folder but the model file, and return the contents of its `MLmodel`."""
    model = load(model_file)
    example = model.predictor.example_row()
    signature = ModelSignature(
        # A typed column would refuse whole numbers or gaps. The model reads each as it did in training.
        Schema([ColSpec(AnyType(), str(name)) for name in example.columns]),
        infer_signature(model_output=model.predict(example)).outputs,
        ParamSchema([ParamSpec(INTERVAL, "double", NO_INTERVAL)]),
    )
    description = Model(signature=signature, model_size_bytes=model_file.stat().st_size)
    mlflow.pyfunc.add_to_model(
        description,
        loader_module=f"{bundled_name()}.tracking.pyfunc",
        data=MODEL_FILE,
        code=_CODE_FILE,
        conda_env=_CONDA_FILE,
        python_env=_PYTHON_FILE,
    )
    _save_example(description, example, str(folder))
    write_bundle(folder / _CODE_FILE)
    _write_environment(folder)
    return description


def _write_environment(folder: Path) -> None:
    """`mlflow.pyfunc.save_model` would write these too, but only after scanning every installed package."""
    pinned, python = [f"{name}=={version(name)}" for name in REQUIREMENTS], platform.python_version()
    environments = {
        _PYTHON_FILE: {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": [f"-r {_REQUIREMENTS_FILE}"],
        },
        _CONDA_FILE: {
            "name": "mlflow-env",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pinned}],
        },
    }
    (folder / _REQUIREMENTS_FILE).write_text("\n".join(pinned))
    for name, environment in environments.items():
        (folder / name).write_text(yaml.safe_dump(environment))


def _upload(
    client: MlflowClient, model: LoggedModel, draft: Path, model_file: Path, project: Project
) -> None:
    if folder := local_folder(model.artifact_location):
        transfer(model_file, folder / MODEL_FILE, project)
    else:
        copy(model_file, draft / MODEL_FILE)
    client.log_model_artifacts(model.model_id, str(draft))


def _scores(run: Run, model: LoggedModel) -> list[Metric]:
    """The run's validation and test scores, for the model's page in the UI."""
    return [
        Metric(name, value, run.info.start_time, 0, model_id=model.model_id)
        for name, value in run.data.metrics.items()
        if name.startswith(("val_", "test_")) and "/" not in name
    ]
