"""Targets that a regression learns on another scale: a skewed one's logarithm, or ordered classes' ranks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.objectives.losses.softmax import softmax

_LEAST_VARIANCE = 1e-3


@stored
@dataclass(frozen=True)
class LogScale:
    shift: Floats
    """Added before the logarithm is taken, where a target has zeros."""
    ceiling: Floats
    """The largest logarithm that is believed, since an error there is multiplied."""
    factor: Floats
    """Makes the answers average what the targets do: e to the mean logarithm lies below the mean."""

    @classmethod
    def fit(cls, Y: Floats) -> Self:
        if (Y < 0).any():
            raise UserError("training.log_target needs targets that are never negative.")
        shift = np.array([0.0 if y.all() else np.median(y[y > 0]) / 10 if y.any() else 1.0 for y in Y.T])
        return cls(shift, np.log(Y.max(axis=0) + shift) + 1, np.ones(Y.shape[1]))

    def forward(self, Y: Floats) -> Floats:
        return np.log(Y + self.shift)

    def back(self, logs: Floats) -> Floats:
        values: Floats = self.factor * np.exp(np.minimum(logs, self.ceiling)) - self.shift
        return values

    def matched_to(self, Y: Floats, logs: Floats) -> Self:
        """With the factor that suits a model's outputs on these rows."""
        unmatched = np.exp(np.minimum(logs, self.ceiling))
        return replace(self, factor=(Y + self.shift).mean(axis=0) / unmatched.mean(axis=0))


@stored
@dataclass(frozen=True)
class RankScale:
    """Each class's predicted ranks form a bell around a point on one line, and Bayes' rule does the rest."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, Y: Floats) -> Self:
        return cls(np.zeros(Y.shape[1]), np.log(Y.sum(axis=0) + 0.5))

    def forward(self, Y: Floats) -> Floats:
        return np.asarray(Y.argmax(axis=1, keepdims=True), float)

    def back(self, ranks: Floats) -> Floats:
        return softmax(ranks * self.slopes + self.offsets)

    def matched_to(self, Y: Floats, ranks: Floats) -> Self:
        """With the bells that suit a model's outputs on these rows."""
        line = np.c_[np.ones(len(Y)), self.forward(Y)]
        (start, step), *_ = np.linalg.lstsq(line, ranks[:, 0])
        variance = max(float(np.var(ranks[:, 0] - line @ [start, step])), _LEAST_VARIANCE)
        centres = start + step * np.arange(Y.shape[1])
        return replace(self, slopes=centres / variance, offsets=self.offsets - centres**2 / (2 * variance))


TargetScale = LogScale | RankScale
