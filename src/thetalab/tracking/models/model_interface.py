"""What a model file takes and gives, as its MLflow signature and example will say."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from thetalab.base.hashing import file_digest

INTERVAL, TOP = "interval", "top"
PARAMS = {INTERVAL: ("double", 0.0), TOP: ("long", 0)}
"""Each with its type and default. MLflow allows no None, so 0 stands for not asking."""

_TYPES_BY_NUMPY_KIND = {"f": "double", "i": "long", "u": "long", "b": "boolean"}


class ModelInterface(TypedDict):
    digest: str
    """That of the file which this describes."""
    example: dict[str, Any]
    """A value for each column that the model needs."""
    outputs: dict[str, str]
    """MLflow's type for each column of the predictions."""
    libraries: NotRequired[list[str]]
    """The packages that the users' estimators in it import."""


def interface_of(model_file: Path) -> ModelInterface:
    """A command calls this itself, since it has pandas imported already and the store's process has not."""
    import numpy as np

    from thetalab.external.inspection import modules_of
    from thetalab.predictor import load_predictor
    from thetalab.predictor.trust import archives_in

    predictor = load_predictor(model_file)
    example = predictor.example_row()
    # Only the types matter, so the model is not run, and an estimator in it need not be opened.
    columns = predictor.prediction_columns(np.full((1, len(predictor.target.labels)), np.nan))
    kinds = {name: np.asarray(values).dtype.kind for name, values in columns.items()}
    interface = ModelInterface(
        digest=file_digest(model_file),
        example=json.loads(example.to_json(orient="records", date_format="iso"))[0],
        outputs={name: _TYPES_BY_NUMPY_KIND.get(kind, "string") for name, kind in kinds.items()},
    )
    if archives := archives_in(predictor.members):
        modules = (module for each in archives for module in modules_of(each))
        interface["libraries"] = sorted({"sklearn", "skops", *(each.partition(".")[0] for each in modules)})
    return interface
