"""Targets that a regression learns on another scale: a skewed one's logarithm, or ordered classes' ranks.

The way back has a correction, which is learned out of fold where there are folds. On its own training rows a
flexible model errs too little, and so would seem to need less.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.objectives import softmax


@stored
@dataclass(frozen=True)
class LogScale:
    shift: Floats
    """Added before the logarithm is taken, where a target has zeros: a tenth of the others' median."""
    ceiling: Floats
    """The largest logarithm that is believed, since an error there is multiplied."""
    factor: Floats
    """Makes the predictions average what the targets do: e to the mean logarithm lies below the mean."""

    @classmethod
    def fit(cls, Y: Floats, weights: "Floats | None" = None) -> Self:
        if (Y < 0).any():
            raise UserError("training.log_target needs targets that are never negative.")
        counts = np.ones(len(Y)) if weights is None else weights
        shift = np.array([_shift(y, counts) for y in Y.T])
        return cls(shift, np.log(Y.max(axis=0) + shift) + 1, np.ones(Y.shape[1]))

    def forward(self, Y: Floats) -> Floats:
        return np.log(Y + self.shift)

    def uncorrected(self, logs: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(logs, self.ceiling)) - self.shift)

    def corrected(self, values: Floats) -> Floats:
        return np.asarray(self.factor * (values + self.shift) - self.shift)

    def back(self, logs: Floats) -> Floats:
        return self.corrected(self.uncorrected(logs))

    def error(self, Y: Floats, values: Floats, weights: Floats) -> float:
        """The mean squared error of these uncorrected predictions, in logarithms."""
        predicted = np.log(np.maximum(values + self.shift, np.finfo(float).tiny))
        return float(np.average(np.square(self.forward(Y) - predicted).mean(axis=1), weights=weights))

    def matched_to(self, Y: Floats, values: Floats, weights: Floats) -> Self:
        """With the factor that suits these uncorrected predictions."""
        return replace(self, factor=weights @ (Y + self.shift) / (weights @ (values + self.shift)))

    def with_correction_of(self, other: Self) -> Self:
        return replace(self, factor=other.factor)


def _shift(y: Floats, weights: Floats) -> float:
    positive = weights * (y > 0)
    if y.all() or not positive.any():
        return float(not y.all())
    return float(np.quantile(y, 0.5, weights=positive, method="inverted_cdf")) / 10


@stored
@dataclass(frozen=True)
class RankScale:
    """Each class's predicted ranks form a bell around a point on one line, and Bayes' rule does the rest."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, Y: Floats) -> Self:
        return cls(np.zeros(Y.shape[1]), np.zeros(Y.shape[1]))

    def forward(self, Y: Floats) -> Floats:
        return np.asarray(Y.argmax(axis=1, keepdims=True), float)

    def uncorrected(self, ranks: Floats) -> Floats:
        return ranks

    def corrected(self, ranks: Floats) -> Floats:
        return softmax(ranks * self.slopes + self.offsets)

    back = corrected

    def matched_to(self, Y: Floats, ranks: Floats, weights: Floats) -> Self:
        """With the bells that suit these predicted ranks."""
        line, root = np.c_[np.ones(len(Y)), self.forward(Y)], np.sqrt(weights)[:, None]
        (start, step), *_ = np.linalg.lstsq(root * line, (root * ranks)[:, 0])
        variance = max(float(np.average((ranks[:, 0] - line @ [start, step]) ** 2, weights=weights)), 1e-3)
        centres = start + step * np.arange(Y.shape[1])
        return type(self)(centres / variance, np.log(weights @ Y + 0.5) - centres**2 / (2 * variance))

    def with_correction_of(self, other: Self) -> Self:
        return other


TargetScale = LogScale | RankScale
