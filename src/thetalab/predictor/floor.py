"""A target that was never negative is not predicted negative, unless a trend in time leads there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, State
from thetalab.data.target import Target

# A falling line that follows the target this closely is a trend.
_TREND_CORRELATION = -0.7


@dataclass(frozen=True)
class Floor:
    least: list[float | None]
    """For each target."""
    until: list[tuple[str, float] | None]
    """For a target that falls with time: the time's column, and the moment from which the floor is lifted."""

    @classmethod
    def fit(cls, target: Target, Y: Floats, frame: pd.DataFrame, time_columns: Sequence[str]) -> Self | None:
        if all(least is None for least in target.floors):
            return None
        columns = [] if target.counts else time_columns
        return cls(list(target.floors), [_falling_trend(y, frame, columns) for y in Y.T])

    def apply(self, outputs: Floats, frame: pd.DataFrame) -> Floats:
        floored = outputs.copy()
        for at, (least, until) in enumerate(zip(self.least, self.until, strict=True)):
            if least is not None:
                held = slice(None) if until is None else ~(_moments(frame[until[0]]) > until[1])
                floored[held, at] = np.maximum(outputs[held, at], least)
        return floored

    def to_state(self) -> State:
        return {"least": self.least, "until": self.until}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["least"], [until and (until[0], until[1]) for until in state["until"]])


def _falling_trend(y: Floats, frame: pd.DataFrame, columns: Sequence[str]) -> tuple[str, float] | None:
    for name in columns:
        times = _moments(frame[name])
        known = np.isfinite(times)
        varies = known.any() and np.ptp(times[known]) > 0 and np.ptp(y[known]) > 0
        if varies and np.corrcoef(times[known], y[known])[0, 1] < _TREND_CORRELATION:
            return name, float(times[known].max())
    return None


def _moments(values: "pd.Series[Any]") -> Floats:
    if values.dtype.kind == "M":
        values = (values - pd.Timestamp(0)) / pd.Timedelta(seconds=1)
    return values.to_numpy(dtype=float)
