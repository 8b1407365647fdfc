"""The made-up rows that reasons are measured against, and the score that they explain."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Task
from thetalab.data.columns.values import as_dates, is_categorical
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.predictor import Predictor

_SMALLEST_PROBABILITY = 1e-300


def reference_rows(predictor: Predictor) -> pd.DataFrame:
    """A model without a profile has one such row, of medians and commonest categories."""
    if predictor.profile is None:
        return read_like(predictor.example_row(), predictor.formats, predictor.layout, ReadOptions()).frame
    columns: dict[str, Any] = {}
    count = max((len(each.reference or [None]) for each in predictor.profile.columns.values()), default=1)
    for name, known in predictor.profile.columns.items():
        cells, storage = known.reference or [None] * count, predictor.formats[name].storage
        values = pd.Categorical(pd.array(cells, "str")) if storage == "text" else np.array(cells, float)
        columns[name] = as_dates(np.asarray(values)) if storage in ("date", "time") else values
    return pd.DataFrame(columns, range(count))[predictor.columns]


def typical_row(references: pd.DataFrame) -> pd.DataFrame:
    """The middle number or the commonest category of each column."""
    cells = {}
    for name, column in references.items():
        codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
        typical = np.bincount(codes).argmax() if is_categorical(column) else np.sort(codes)[len(codes) // 2]
        cells[name] = column.array.take([int((codes == typical).argmax())])
    return pd.DataFrame(cells, range(1))


def followed_by(frame: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat([frame, more], ignore_index=True)
    return joined.astype({name: "category" for name in frame if is_categorical(frame[name])})


def explained_scores(task: Task, outputs: Floats) -> Floats:
    """The values, or each output's log-odds. The outputs are on the last axis."""
    if task == "regression":
        return outputs
    rest = np.maximum(1 - outputs, np.finfo(float).epsneg)
    if task == "multiclass":  # Near 1, a probability has lost the digits that the others still have.
        rest = np.where(outputs > 0.75, (outputs * (outputs <= 0.75)).sum(axis=-1, keepdims=True), rest)
    return np.asarray(np.log(outputs + _SMALLEST_PROBABILITY) - np.log(rest + _SMALLEST_PROBABILITY))
