"""Feature scaling: x ← (x − centre) / spread, with both learned from the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.features.options import ScalingOptions


@dataclass(frozen=True)
class Scaler:
    centre: Floats
    spread: Floats
    softened: int
    """How many leading features then go through asinh, which is linear near 0 and a logarithm far out."""

    @classmethod
    def fit(cls, X: Floats, options: ScalingOptions, unbounded: int) -> Self:
        """Only the first `unbounded` features are stretched.

        The rest are flags and ramps in [0, 1]. Dividing a rare flag by its tiny deviation would let it
        escape the penalty and swamp a kernel's distances.
        """
        centre = X.mean(axis=0) if options.name in ("zscore", "mean") else np.zeros(X.shape[1])
        spread = np.ones(X.shape[1])
        spread[:unbounded] = _spread(X[:, :unbounded], options)
        return cls(centre, np.where(spread > 0, spread, 1.0), unbounded if options.soften else 0)

    def apply(self, X: Floats) -> None:
        X -= self.centre
        X /= self.spread
        np.arcsinh(X[:, : self.softened], out=X[:, : self.softened])


def _spread(X: Floats, options: ScalingOptions) -> Floats:
    low, high = X.min(axis=0), X.max(axis=0)
    match options.name:
        case "zscore":
            # A constant's computed deviation is rounding error, not zero.
            return np.where(high > low, X.std(axis=0, ddof=options.ddof), 0.0)
        case "mean":
            return np.asarray(high - low)
        case "max":
            return np.asarray(np.maximum(-low, high))
        case "none":
            return np.ones(X.shape[1])
