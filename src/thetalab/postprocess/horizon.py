"""How a model that was split by time errs more, the further past its training rows it looks.

Its errors are noise, which differs from row to row, and a bias that a whole stretch of time shares, as when
the level has moved on. Only the bias grows with the horizon.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.wording import counted
from thetalab.data.columns.values import as_numbers, cell_text
from thetalab.data.dataset import Dataset

_MOST_STRETCHES, _LEAST_ROWS = 40, 5
# A bias counts as far as it passes what noise would give by this many standard errors.
_STANDARD_ERRORS = 2


@stored
@dataclass(frozen=True)
class Horizon:
    """Its unit is the longest distance from a fold's training rows to a row that the fold answered."""

    column: str | None
    """None if the model does not read the time."""
    end: float
    """Of the model's own training rows."""
    checked: float
    """The unit, in days or in the column's own."""
    folds: int

    @classmethod
    def fit(cls, column: str | None, times: Floats, trained_on: Ints, unseen: Ints) -> tuple[Self, Floats]:
        """It, and the horizon at which each unseen row was answered."""
        own, ordered = times[unseen], np.sort(times)
        # Folds in time are about equally long, and as long as the rows before the first.
        folds = max(1, round(len(own) / max(1, int((times < own.min()).sum()))))
        starts = np.sort(own)[np.arange(folds) * len(own) // folds]
        origins = ordered[np.maximum(np.searchsorted(ordered, starts) - 1, 0)]
        distances = own - origins[np.searchsorted(starts, own, side="right") - 1]
        checked = float(distances.max()) or 1.0
        return cls(column, float(times[trained_on].max()), checked, folds), distances / checked

    def of(self, frame: pd.DataFrame) -> Floats:
        """A row of unknown time is taken to lie as far ahead as was checked."""
        if self.column is None:
            return np.ones(len(frame))
        ahead = (as_numbers(frame[self.column]) - self.end) / self.checked
        return np.where(np.isnan(ahead), 1, np.maximum(ahead, 0))

    def growth(self, frame: pd.DataFrame) -> Floats:
        """The factor on the bias. Each fold shows the future only once, so few folds call for more room."""
        return bias_growth(self.of(frame)) * (1 + 1 / self.folds)

    def notes(self, frame: pd.DataFrame) -> list[str]:
        if self.column is None or not (beyond := int((self.of(frame) > 1).sum())):
            return []
        kind = "date" if frame[self.column].dtype.kind == "M" else "number"
        return [
            f"Column {self.column!r} has {counted(beyond, 'value')} past "
            f"{cell_text(kind, self.end + self.checked)}, which is further beyond the training rows than the "
            "model was ever checked. Ranges there are extrapolated, and may not hold."
        ]


def tells_the_time(dataset: Dataset, column: str) -> bool:
    """Whether the table was split by it. Its dates are local, and those of the split are seconds in UTC."""
    storage = dataset.formats[column].storage
    if dataset.times is None or storage not in ("number", "date"):
        return False
    values = as_numbers(dataset.frame[column])
    if storage == "number":
        return np.array_equal(values, dataset.times)
    return bool((np.abs(values - dataset.times / 86_400) < 1).all())


def bias_growth(horizons: Floats) -> Floats:
    """It triples over the checked horizons, and its mean square over them is 1."""
    return np.asarray((1 + 2 * horizons) / np.sqrt(13 / 3))


def stretches_of(times: Floats) -> Ints:
    """Each row's stretch, numbered from the earliest. Rows of one moment stay together."""
    count = int(np.clip(len(times) // _LEAST_ROWS, 1, _MOST_STRETCHES))
    return np.unique(np.searchsorted(np.sort(times), times) * count // len(times), return_inverse=True)[1]


def split_errors(errors: Floats, stretches: Ints) -> tuple[float, Floats]:
    """The size of the bias, for which later stretches count more, and each row's noise."""
    rows = np.bincount(stretches)
    means = np.bincount(stretches, errors) / rows
    noise = errors - means[stretches]
    by_chance = np.bincount(stretches, noise**2) / rows / np.maximum(rows - 1, 1)
    weights = np.arange(1, len(rows) + 1) * rows
    weights = weights / weights.sum()
    doubt = _STANDARD_ERRORS * np.sqrt(2 * np.square(weights * by_chance).sum())
    variance = weights @ (means**2 - by_chance) - doubt
    return (float(np.sqrt(variance)), noise) if variance > 0 else (0.0, errors)
