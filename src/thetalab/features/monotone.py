"""Monotone constraints on a table's columns, as constraints on a model's features."""

from collections.abc import Mapping

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.errors import UserError
from thetalab.data.dataset import Dataset
from thetalab.data.names import find_name
from thetalab.features.preprocessor import Preprocessor
from thetalab.objectives import Matrix, as_csr, is_sparse

_ROLE = "--monotone (training.monotone)"


def column_signs(monotone: Mapping[str, str], dataset: Dataset) -> dict[str, int]:
    """1 for `up` and -1 for `down`, under the table's own spelling of each column."""
    if monotone and dataset.target.task == "multiclass":
        raise UserError(
            f"{_ROLE} needs a number, two classes or labels to predict. Among {len(dataset.target.classes)} "
            "classes there is no one probability to go up or down."
        )
    signs: dict[str, int] = {}
    for written, way in monotone.items():
        name, sign = find_name(written, dataset.formats, _ROLE), 1 if way == "up" else -1
        if dataset.formats[name].storage == "text":
            raise UserError(
                f"Column {name!r} holds categories, which have no order for {_ROLE} to follow. "
                "Write them as numbers, such as 0 and 1."
            )
        if signs.setdefault(name, sign) != sign:
            raise UserError(f"{_ROLE} asks for both up and down in {name!r}.")
    return signs


def constrained(X: Matrix, preprocessor: Preprocessor, signs: Mapping[str, int]) -> tuple[Matrix, Ints]:
    """The training matrix, and the way in which the score may move with each feature: 1, -1, or 0 for any.

    A feature that goes both ways with a constrained column, as a product does, is made 0 in every row, so
    that no model learns from it.
    """
    directions, usable = np.zeros(preprocessor.width, int), np.ones(preprocessor.width)
    for at, feature in enumerate(preprocessor.features):
        if bound := signs.keys() & feature.columns:
            usable[at] = feature.trend is not None
            directions[at] = signs[bound.pop()] * (feature.trend or 0)
    if usable.all():
        return X, directions
    return (as_csr(X * usable) if is_sparse(X) else X * usable), directions
