"""Keeping a model's predictions sensible beyond the range of its training rows.

There a periodic embedding or a kernel would turn back, and eᶻ would explode.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.models.support.model import Model, Output
from thetalab.objectives import Examples, Matrix, dense, is_sparse


@stored
@dataclass(frozen=True)
class BoundedModel(Model):
    """With every feature from `low` to `high`, and below its ceiling, it is the model itself."""

    model: Model
    low: Floats
    high: Floats
    reach: "Floats | None"
    """How much further a feature can go, as it levels off. With None it stops at once."""
    ceiling: Floats
    """The largest score of each output."""

    @classmethod
    def of(cls, model: Model, examples: Examples, ceiling: Floats, *, goes_on: bool) -> Self:
        """A feature stops at its range, or `goes_on` for a standard deviation and levels off in another."""
        low, high = (dense(each).ravel() for each in (examples.X.min(axis=0), examples.X.max(axis=0)))
        if not goes_on:
            return cls(model, low, high, None, ceiling)
        deviation = np.sqrt(examples.variance) + 1e-30
        return cls(model, low - deviation, high + deviation, deviation, ceiling)

    @property
    def output(self) -> Output:  # type: ignore[override]
        return self.model.output

    def inputs(self, X: Matrix) -> Matrix:
        if is_sparse(X):
            return type(X)((self._bounded(X.data, X.indices), X.indices, X.indptr), shape=X.shape)
        return self._bounded(X, slice(None))

    def _bounded(self, values: Floats, features: "slice | Ints") -> Floats:
        bounded: Floats = np.clip(values, self.low[features], self.high[features])
        if self.reach is not None and (is_far := bounded != values).any():
            far = np.flatnonzero(is_far.any(axis=0) if is_far.ndim == 2 else is_far)
            reach = self.reach[features][far]
            bounded[..., far] += reach * np.tanh((values[..., far] - bounded[..., far]) / reach)
        return bounded

    def scores(self, X: Matrix) -> Floats:
        return np.minimum(self.model.scores(self.inputs(X)), self.ceiling)


def unbounded(model: Model) -> Model:
    """The model as it was fitted, which holds the coefficients."""
    return model.model if isinstance(model, BoundedModel) else model
