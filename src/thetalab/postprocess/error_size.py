"""How large a regression's error is likely to be on a row, as the quick model finds it.

It learns from the square roots of the errors, which a few huge errors cannot sway, through a log link.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.data.columns.values import as_numbers, commonest, is_categorical, positions_among
from thetalab.diagnostics.quick_model import QuickModel
from thetalab.resampling import Splitter, sample

_FOLDS, _MOST_ROWS, _MOST_CATEGORIES = 5, 4000, 12


@stored
class SizeInput(NamedTuple):
    """A column, or with no name the prediction. It may be a flag for one category, or for missing values."""

    column: str | None
    category: str | None = None
    missing: bool = False

    def values(self, frame: pd.DataFrame, predictions: Floats) -> Floats:
        if self.column is None:
            return predictions
        if self.missing:
            return np.asarray(frame[self.column].isna(), float)
        if self.category is None:
            return as_numbers(frame[self.column])
        return np.asarray(positions_among(frame[self.column], [self.category]) == 0, float)


@stored
@dataclass(frozen=True)
class ErrorSize:
    inputs: dict[int, SizeInput]
    """Those that the models read, by their positions."""
    models: list[QuickModel]
    unit: float

    @classmethod
    def cross_fit(
        cls, frame: pd.DataFrame, predictions: Floats, errors: Floats, weights: Floats, splitter: Splitter
    ) -> tuple[Self, Floats]:
        """It, and each row's size by a model that saw neither the row's own error nor its group's."""
        inputs = _inputs(frame)
        X = np.column_stack([each.values(frame, predictions) for each in inputs])
        unit = max(float(np.abs(errors).mean()), float(np.finfo(float).tiny) ** 0.5)
        roots = np.sqrt(np.abs(errors) / unit + 1e-4)[:, None]
        models, sizes, pieces = [], np.empty(len(X)), splitter.pieces(_FOLDS)
        for piece in range(pieces.max() + 1):
            held = pieces == piece
            others = np.flatnonzero(held if held.all() else ~held)
            others = others[sample(len(others), _MOST_ROWS, piece)]
            models.append(QuickModel.fit("regression", X[others], roots[others], weights[others], "poisson"))
            sizes[held] = unit * np.exp(2 * models[-1].scores(X[held].T, held.sum())[:, 0])
        read = sorted({piece.column for model in models for term in model.terms for piece in term})
        return cls({at: inputs[at] for at in read}, models, unit), sizes

    def sizes(self, frame: pd.DataFrame, predictions: Floats) -> Floats:
        """The geometric mean over the models."""
        columns = {at: each.values(frame, predictions) for at, each in self.inputs.items()}
        logs = np.mean([model.scores(columns, len(frame))[:, 0] for model in self.models], axis=0)
        return np.asarray(self.unit * np.exp(2 * logs))


def _inputs(frame: pd.DataFrame) -> list[SizeInput]:
    inputs = [SizeInput(None)]
    for name in frame.columns:
        categories = commonest(frame[name], _MOST_CATEGORIES) if is_categorical(frame[name]) else [None]
        inputs += [SizeInput(name, category) for category in categories]
        inputs += [SizeInput(name, missing=True)] * frame[name].hasnans
    return inputs
