"""The files of an MLflow pyfunc model.

They are written here, as MLflow documents them, since its own `save_model` imports pandas and scans every
installed package. That took a quarter of the time that `thetalab run` waited for the store.
"""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import yaml

from thetalab.tracking.models.bundle import bundled_name, write_bundle
from thetalab.tracking.models.model_interface import PARAMS, ModelInterface
from thetalab.tracking.store.artifacts import MODEL_FILE

REQUIREMENTS = ("mlflow", "numpy", "pandas", "psutil", "pyarrow", "pydantic", "scipy", "threadpoolctl")
"""The packages that predicting imports."""


def write_model_folder(folder: Path, interface: ModelInterface, identifiers: dict[str, Any]) -> None:
    """Write all but the model file. `identifiers` are the entries of `MLmodel` that the store gives."""
    code = "code.zip"
    write_bundle(folder / code)
    pyfunc: dict[str, Any] = {
        "loader_module": f"{bundled_name()}.tracking.pyfunc",
        "code": code,
        "data": MODEL_FILE,
        "env": _write_environments(folder, interface.get("libraries", [])),
        "python_version": platform.python_version(),
    }
    if "libraries" in interface:  # Whoever loads the model can replace only the keys that are here.
        pyfunc["config"] = {"trust": False}
    description = identifiers | {
        "flavors": {"python_function": pyfunc},
        "signature": _signature(interface),
        "saved_input_example_info": _write_example(folder, interface),
        "mlflow_version": version("mlflow"),
        "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
    }
    (folder / "MLmodel").write_text(yaml.safe_dump(description))


def _signature(interface: ModelInterface) -> dict[str, str]:
    # A typed input would refuse whole numbers or empty cells. The model reads them as in training.
    inputs = [{"name": name, "type": "any", "required": True} for name in interface["example"]]
    outputs = [{"name": name, "type": kind, "required": True} for name, kind in interface["outputs"].items()]
    params = [
        {"name": name, "type": kind, "default": default, "shape": None}
        for name, (kind, default) in PARAMS.items()
    ]
    return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs), "params": json.dumps(params)}


def _write_example(folder: Path, interface: ModelInterface) -> dict[str, str]:
    frame = {"columns": list(interface["example"]), "data": [list(interface["example"].values())]}
    plain, as_request = "input_example.json", "serving_input_example.json"
    (folder / plain).write_text(json.dumps(frame))
    (folder / as_request).write_text(json.dumps({"dataframe_split": frame}, indent=2))
    return {
        "artifact_path": plain,
        "serving_input_path": as_request,
        "type": "dataframe",
        "pandas_orient": "split",
    }


def _write_environments(folder: Path, libraries: list[str]) -> dict[str, str]:
    installed = packages_distributions() if libraries else {}
    needed = dict.fromkeys([*REQUIREMENTS, *(name for each in libraries for name in installed.get(each, ()))])
    pinned, python = [f"{name}=={version(name)}" for name in needed], platform.python_version()
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pinned}],
    }
    files = {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}
    (folder / "requirements.txt").write_text("\n".join(pinned))
    (folder / files["virtualenv"]).write_text(yaml.safe_dump(virtualenv))
    (folder / files["conda"]).write_text(yaml.safe_dump(conda))
    return files
