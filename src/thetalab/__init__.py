"""From a table to a supervised model, with the evidence for it."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thetalab.predictor.predictor import Predictor


def load(path: "str | PathLike[str]") -> "Predictor":
    """Open a `model.npz`. Its `predict(frame)` takes raw rows."""
    # Imported here so that the command line starts without NumPy and pandas.
    from pathlib import Path

    from thetalab.predictor.predictor import Predictor

    return Predictor.load(Path(path))
