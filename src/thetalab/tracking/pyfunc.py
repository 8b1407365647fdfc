"""A logged model as MLflow loads and serves it. Stored models name this module, so it keeps its name."""

import sys
from importlib import import_module
from io import TextIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.types import Schema

from thetalab.base.errors import UserError
from thetalab.fitted_model import FittedModel
from thetalab.predictor import load_predictor
from thetalab.predictor.trust import open_estimators
from thetalab.tracking.models.model_interface import INTERVAL, TOP

_HOW_TO_TRUST = """load it with model_config={"trust": True}, or set SERVING_MODEL_CONFIG='{"trust": true}'"""

_input_schemas: list[Schema] = []


class ServedModel:
    def __init__(self, model_file: Path, trust: bool = False) -> None:
        self._model = FittedModel(load_predictor(model_file))
        open_estimators(self._model.predictor.members, trust, how=_HOW_TO_TRUST)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Predict for a frame, or for CSV as a path or a stream of text. The param `top` adds the reasons."""
        if isinstance(model_input, TextIOBase):
            with TemporaryDirectory() as folder:
                request = Path(folder, "request.csv")
                request.write_text(model_input.read(), encoding="utf-8", newline="")
                return self.predict(request, params)
        interval, top = ((params or {}).get(name) or None for name in (INTERVAL, TOP))
        try:
            predictions = self._model.predict(model_input, interval=interval)
            if top is None:
                return predictions
            # JSON has null for a reason that is absent, and no NaN.
            reasons = self._model.explain(model_input, top=top)
            for name in reasons.select_dtypes(exclude="number"):
                reasons[name] = reasons[name].astype(object).where(reasons[name].notna(), None)
            return pd.concat([predictions, reasons], axis=1)
        except UserError as error:
            # The server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _as_frame(rows: Any, schema: Schema) -> pd.DataFrame:
    """JSON's other shapes: one row, a list for each column, or a list of rows with or without names."""
    try:
        if isinstance(rows, dict):
            return pd.DataFrame(
                {name: np.atleast_1d(np.array(cells, object)) for name, cells in rows.items()}
            )
        rows = list(rows) if isinstance(rows, list | np.ndarray) else [rows]
        named = all(isinstance(row, dict) for row in rows)
        return pd.DataFrame(rows, columns=None if named else schema.input_names(), dtype=object)
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"These inputs do not make a table: {error}") from None


def _load_pyfunc(data_path: str, model_config: dict[str, Any] | None = None) -> ServedModel:
    """MLflow calls this by name."""
    folder = Path(data_path).parents[1]
    # A model of release 0.1.0 brings its source under thetalab's own name, which new processes would import.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != folder / "code"]
    if not _input_schemas:
        _take_over_reading()
    _input_schemas.append(Model.load(folder).get_input_schema())
    return ServedModel(Path(data_path), (model_config or {}).get("trust", False))


def _take_over_reading() -> None:
    """Have MLflow hand the rows for thetalab's models over as they came. Other models are not affected.

    It has no option for this. Its CSV parser reads the category `None` as missing and the code 007 as 7, and
    its check of the signature drops a column whose name has a spare space.
    """
    pyfunc: Any = import_module("mlflow.pyfunc")
    server: Any = import_module("mlflow.pyfunc.scoring_server")
    parse_csv, enforce_schema = server.parse_csv_input, pyfunc._enforce_schema

    def parse_csv_of_others(csv_input: Any, schema: Any = None) -> Any:
        if schema not in _input_schemas:
            return parse_csv(csv_input, schema)
        return Path(csv_input) if isinstance(csv_input, str) else csv_input

    def enforce_schema_of_others(rows: Any, schema: Any, *more: Any, **named: Any) -> Any:
        if schema not in _input_schemas:
            return enforce_schema(rows, schema, *more, **named)
        return rows if isinstance(rows, pd.DataFrame | TextIOBase | Path) else _as_frame(rows, schema)

    server.parse_csv_input = parse_csv_of_others
    pyfunc._enforce_schema = enforce_schema_of_others
