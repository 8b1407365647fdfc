"""The predictor as an MLflow pyfunc model."""

import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.models import Model, ModelSignature, infer_signature
from mlflow.types.schema import AnyType, ColSpec, Schema

import thetalab
from thetalab.predictor.predictor import Predictor

_NEEDED_TO_PREDICT = ("mlflow", "duckdb", "numpy", "pandas", "pyarrow", "psutil")


class _Served:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        return self._predictor.predict(model_input)


def _load_pyfunc(data_path: str) -> _Served:
    """MLflow calls this by name."""
    return _Served(thetalab.load(data_path))


def log_model(run_id: str, model_file: Path) -> str:
    """Log the model with this package's code beside it, and return its address."""
    predictor = thetalab.load(model_file)
    example = predictor.preprocessor.example_row()
    # A typed column would refuse whole numbers or gaps. The predictor reads each as it did in training.
    inputs = Schema([ColSpec(AnyType(), str(name)) for name in example.columns])
    with warnings.catch_warnings(action="ignore"):
        outputs = infer_signature(model_output=predictor.predict(example)).outputs
        logged = Model.log(
            artifact_path=None,
            flavor=mlflow.pyfunc,
            name="model",
            run_id=run_id,
            loader_module=__name__,
            data_path=str(model_file),
            code_paths=[str(Path(thetalab.__file__).parent)],
            signature=ModelSignature(inputs, outputs),
            input_example=example,
            pip_requirements=[f"{name}=={version(name)}" for name in _NEEDED_TO_PREDICT],
        )
    return str(logged.model_uri)
