"""The columns that an exported model gives, which are those of `predict`."""

import numpy as np

from thetalab.data.target import Target
from thetalab.predictor import Predictor


def result_names(predictor: Predictor) -> tuple[list[str], list[str]]:
    """Those of the predictions, and those of the probabilities."""
    target = predictor.target
    names = list(predictor.prediction_columns(np.empty((0, len(target.labels)))))
    return names[: len(target.columns)], names[len(target.columns) :]


def class_labels(target: Target) -> list[np.ndarray]:
    """Each target's classes, as truths, whole numbers, numbers or else texts. A regression has none."""
    if target.task == "regression":
        return []
    k = len(target.labels)
    each_class = np.eye(k) if target.task == "multiclass" else np.tile([[0.0], [1.0]], k)
    return [_plain(list(labels)) for labels in target.decode(each_class).values()]


def _plain(labels: list[object]) -> np.ndarray:
    values = np.array(labels)
    return values.astype({"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(values.dtype.kind, str))
