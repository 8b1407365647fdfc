"""A target that was never negative is not predicted negative, unless a trend in time leads there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.data.dataset import Dataset

# A falling line that follows the target this closely is a trend.
_TREND_CORRELATION = -0.7


@stored
@dataclass(frozen=True)
class Bounds:
    least: list[float | None]
    """For each target."""
    until: list[tuple[str, float] | None]
    """For a target that falls with time: the time's column, and the moment from which the floor is lifted."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Ints, read: Sequence[str], floor: float | str | None) -> Self | None:
        """From these rows alone, for a model that reads these columns. `floor` is training.floor."""
        target, Y = dataset.target, dataset.Y[rows]
        if target.task == "regression" and isinstance(floor, float):
            return cls([floor] * Y.shape[1], [None] * Y.shape[1])
        if floor is None or all(least is None for least in target.floors):
            return None
        time_columns = [
            name for name in read if dataset.formats[name].storage == "date" or name == dataset.layout.time
        ]
        frame = dataset.frame[time_columns].iloc[rows]
        columns = [] if target.counts else time_columns
        return cls(list(target.floors), [_falling_trend(y, frame, columns) for y in Y.T])

    def apply(self, outputs: Floats, frame: pd.DataFrame) -> Floats:
        floored = outputs.copy()
        for at, (least, until) in enumerate(zip(self.least, self.until, strict=True)):
            if least is not None:
                held = slice(None) if until is None else ~(_moments(frame[until[0]]) > until[1])
                floored[held, at] = np.maximum(outputs[held, at], least)
        return floored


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
