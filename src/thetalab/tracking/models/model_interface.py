"""What a model file takes and gives, as its MLflow signature and example will say."""

import json
from pathlib import Path
from typing import Any, TypedDict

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


def interface_of(model_file: Path) -> ModelInterface:
    """A command calls this itself, since it has pandas imported already and the store's process has not."""
    import numpy as np

    from thetalab.data.matching import read_like
    from thetalab.data.options import ReadOptions
    from thetalab.predictor import load_predictor

    predictor = load_predictor(model_file)
    example = predictor.example_row()
    typed = read_like(example, predictor.formats, predictor.layout, ReadOptions()).frame
    columns = predictor.prediction_columns(predictor.outputs(typed))
    kinds = {name: np.asarray(values).dtype.kind for name, values in columns.items()}
    return ModelInterface(
        digest=file_digest(model_file),
        example=json.loads(example.to_json(orient="records", date_format="iso"))[0],
        outputs={name: _TYPES_BY_NUMPY_KIND.get(kind, "string") for name, kind in kinds.items()},
    )
