"""Feature scaling: x ← (x − centre) / spread, with both learned from the training rows."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.options import ScalingOptions
from thetalab.features.outliers import soft_clip

# A softened feature is linear out to this size, and levels off within 3 more.
LINEAR_UP_TO = {"clip": 0.0, "soften": 2.5}


@stored
@dataclass(frozen=True)
class Scaler:
    centre: Floats
    spread: Floats
    softened: int
    """How many leading features then go through the softening, which is linear near 0."""
    softening: Literal["clip", "soften", "asinh"]
    """Only the models of releases 0.1 and 0.2 have asinh."""

    @classmethod
    def fit(cls, X: Floats, options: ScalingOptions, unbounded: int) -> Self:
        """Only the first `unbounded` features are stretched.

        The rest are flags and piecewise-linear features in [0, 1]. Dividing a rare flag by its tiny deviation
        would let it escape the penalty and swamp a kernel's distances.
        """
        centre = np.zeros(X.shape[1]) if options.name in ("max", "none") else X.mean(axis=0)
        spread = np.ones(X.shape[1])
        for feature, values in enumerate(X.T[:unbounded]):
            if options.name == "robust":
                centre[feature], spread[feature] = _median_and_spread(values)
            else:
                spread[feature] = _spread(values, options)
        spread[spread == 0] = 1
        if options.name == "robust":
            return cls(centre, spread, unbounded, "clip")
        return cls(centre, spread, unbounded if options.soften else 0, "soften")

    def apply(self, X: Floats) -> None:
        X -= self.centre
        X /= self.spread
        if not self.softened:
            return
        soft = X[:, : self.softened]
        if self.softening == "asinh":
            np.arcsinh(soft, out=soft)
        else:
            soft[:] = soft_clip(soft, -LINEAR_UP_TO[self.softening], LINEAR_UP_TO[self.softening], 3)


def _spread(values: Floats, options: ScalingOptions) -> float:
    low, high = float(values.min()), float(values.max())
    match options.name:
        case "zscore":
            # A constant's computed deviation is rounding error, not zero.
            return float(values.std(ddof=options.ddof)) if high > low else 0
        case "mean":
            return high - low
        case "max":
            return max(-low, high)
        case _:
            return 1


def _median_and_spread(values: Floats) -> tuple[float, float]:
    """The interquartile range, or where one value fills it, the usual distance of the others from that."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    if upper > lower:
        return median, upper - lower
    others = values[values != median]
    return median, float(np.median(np.abs(others - median))) if len(others) else 0
