"""What encoders learn from the target, and what keeps a row's own target out of its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.features.expansion import Piecewise
from thetalab.models import BoostedTreesSpec, OptimizerSpec, PenaltySpec, fit_path
from thetalab.resampling import Splitter, sample

_MOST_OUTPUTS = 32
_MOST_FEATURES = 500
_MOST_CELLS = 10_000_000
MOST_ROWS = 20_000


class Targets(NamedTuple):
    """Of some training rows, with how those belong together and how much each counts."""

    Y: Floats
    splitter: Splitter | None = None
    weights: Floats | None = None


@dataclass(frozen=True)
class Supervision:
    """The training rows' targets, beside the features that are made without them."""

    others: Floats
    """Those features, and then, unless the table is too large, the piecewise-linear encoding of some."""
    unexpanded: int
    Y: Floats
    splitter: Splitter
    weights: Floats

    @classmethod
    def of(cls, quantities: Floats, flags: Floats, bent: Floats, targets: Targets) -> Self:
        Y, splitter, weights = targets
        rows, width = len(Y), quantities.shape[1] + flags.shape[1]
        most = min(_MOST_FEATURES, rows // 5)
        # Without bends, a curve in one column would be noise to the effects of another.
        knots = (min(most // 2, _MOST_CELLS // rows) - width) // max(bent.shape[1], 1)
        expansion = Piecewise.fit(bent[:, : None if knots > 2 else 0], min(knots, 16), keep_raw=False)
        expansion.write(bent, bends := np.empty((rows, expansion.width)))
        return cls(
            np.hstack([quantities, flags, bends])[:, :most],
            min(width, most),
            mixed(Y, _MOST_OUTPUTS),
            splitter or Splitter(np.zeros(rows, int)),
            np.ones(rows) if weights is None else weights / weights.mean(),
        )

    @cached_property
    def _ridge(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Solved once for any targets, since backfitting asks for many, one after another."""
        rows = sample(len(self.Y), MOST_ROWS)
        X, weights = self.others[rows], self.weights[rows]
        centre = np.average(X, axis=0, weights=weights) if X.size else np.zeros(0)
        spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        Z = (X - centre) / spread
        weighted = Z.T * weights
        inverse = np.linalg.inv(weighted @ Z + self.unexpanded * np.eye(len(spread)))
        return rows, centre, inverse / spread[:, None], weighted

    def explained(self, Y: Floats) -> Floats:
        """The part of these values that ridge regression on the other features predicts."""
        rows, centre, inverse, weighted = self._ridge
        theta = inverse @ (weighted @ Y[rows])
        return np.asarray(self.others @ theta - centre @ theta + np.average(Y, axis=0, weights=self.weights))

    @cached_property
    def residuals(self) -> Floats:
        return self.Y - self.explained(self.Y)

    @cached_property
    def tree_residuals(self) -> Floats:
        """What a few trees then leave, so that other columns' interactions do not drown a weaker signal."""
        if not self.unexpanded:
            return self.residuals
        X, rows = self.others[:, : self.unexpanded], self.splitter.sample(MOST_ROWS // 4)
        trees = BoostedTreesSpec(rounds=25, learning_rate=0.25, depth=4, column_share=1, holdout=0)
        settings = trees, OptimizerSpec(), [PenaltySpec()]
        [fit] = fit_path("regression", X[rows], self.residuals[rows], *settings, weights=self.weights[rows])
        left = self.residuals - fit.model.predict(X)
        return np.asarray(left - np.average(left, axis=0, weights=self.weights))


def mixed(Y: Floats, most: int) -> Floats:
    """At most this many outputs. Random mixes keep the classes apart, and learn nothing from them."""
    return Y if Y.shape[1] <= most else Y @ np.random.default_rng(0).normal(size=(Y.shape[1], most))
