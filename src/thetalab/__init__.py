"""From a table to a supervised model, with the evidence for it.

NumPy and pandas are imported only when they are needed, so that the command line starts at once.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thetalab.fitted_model import FittedModel, Rows


def fit(table: "Rows", target: str | Sequence[str], *, track: bool = True, **flags: Any) -> "FittedModel":
    """Search for the best model of a pandas, Polars or Arrow table, or of a file.

    The keywords are the flags of `thetalab fit`, as in `models=["linear"]`, `drop=["id"]`, `cost_fn=180` or
    `out="result"`. The runs are logged to MLflow, unless `track` is False: then nothing is written.

    `estimators={"name": estimator}` tries your own scikit-learn estimators too. Those that are named in
    `raw_frame=["name"]`, or that hold a ColumnTransformer, get the typed columns in place of our features.
    """
    from thetalab.workflows.fit_in_python import fit_in_python

    return fit_in_python(table, track, flags | {"target": target})


def load(path: str | PathLike[str], *, trust: bool = False) -> "FittedModel":
    """Open a `model.npz`, or the one in a folder.

    Only a model that holds a user's own estimator needs `trust`, since opening that runs the file's code.
    """
    from thetalab.fitted_model import FittedModel
    from thetalab.predictor import MODEL_FILE, load_predictor
    from thetalab.predictor.trust import open_estimators

    path = Path(path)
    predictor = load_predictor(path / MODEL_FILE if path.is_dir() else path)
    open_estimators(predictor.members, trust, str(path))
    return FittedModel(predictor)
