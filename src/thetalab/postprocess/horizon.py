"""How much more a model that was split by time errs, the further past its training rows it predicts.

Its errors are noise, which differs from row to row, and drift, which rows that are near in time share, as
when the level has moved on. The drift is measured at each horizon that the folds reached.
"""

from dataclasses import dataclass, replace
from typing import Self, SupportsFloat

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.notes import counting
from thetalab.data.columns.values import as_numbers, cell_text
from thetalab.data.dataset import Dataset
from thetalab.resampling import cut, time_line

_BANDS = 5
# Set so that 90% ranges hold three quarters of the future of about nine random walks in ten.
_DOUBT = 6


@stored
@dataclass(frozen=True)
class Horizon:
    """Its unit is the longest distance from a fold's training rows to a row that the fold predicted."""

    column: str | None
    """None if the model does not read the time."""
    end: float
    """Of the model's own training rows."""
    checked: float
    """The unit, in days or in the column's own."""

    @classmethod
    def fit(cls, dataset: Dataset, columns: list[str], trained_on: Ints, furthest: float) -> Self:
        """For a model that reads these columns. `furthest` is in `Dataset.times`, where dates are seconds."""
        name = dataset.layout.time
        if name is None or name not in columns:
            return cls(None, 0, furthest)
        unit = 86_400 if dataset.formats[name].storage == "date" else 1
        return cls(name, float(as_numbers(dataset.frame[name])[trained_on].max()), furthest / unit)

    def of(self, frame: pd.DataFrame) -> Floats:
        """A row of unknown time is taken to lie as far ahead as was checked."""
        if self.column is None:
            return np.ones(len(frame))
        ahead = (as_numbers(frame[self.column]) - self.end) / self.checked
        return np.where(np.isnan(ahead), 1, np.maximum(ahead, 0))

    def notes(self, frame: pd.DataFrame) -> list[str]:
        if self.column is None or not (beyond := int((self.of(frame) > 1).sum())):
            return []
        kind = "date" if frame[self.column].dtype.kind == "M" else "number"
        where = (
            f" past {cell_text(kind, self.end + self.checked)}, which is further beyond the training rows "
            "than the model was ever checked. Ranges there are extrapolated, and may not hold."
        )
        return [counting(("range", 1), f"Column {self.column!r} has ", beyond, "value", where)]


@stored
@dataclass(frozen=True)
class DriftByHorizon:
    horizons: Floats
    sizes: Floats
    """The likely size of the drift at each of those horizons."""

    @classmethod
    def fit(cls, horizons: Floats, errors: Floats, noise: Floats, weights: Floats, sizes: Floats) -> Self:
        """What the errors in each band of horizons hold beyond the noise. It never falls with the horizon."""
        places = time_line(horizons)
        bands = cut(places, [1] * min(_BANDS, places.max() + 1))
        centres, whole, plain = (
            np.bincount(bands, weights * abs(each)) / np.bincount(bands, weights)
            for each in (horizons, errors, noise)
        )
        excess = np.maximum.accumulate(np.maximum(whole**2 - plain**2, 0))
        # It is put on the scale of the noise's likely `sizes`, which lie below a mean absolute error.
        scale = weights @ sizes / (weights @ abs(noise)) if noise.any() else 1
        return cls(centres, scale * np.sqrt(excess))

    def widened(self, errors: Floats, stretches: Ints, series: Ints, latest_error: SupportsFloat) -> Self:
        """A drift that lasts has shown few of its values, and starts from where the final model left off."""
        means = pd.Series(errors).groupby([stretches, series]).mean().unstack(fill_value=0).to_numpy()
        lasting = (means[1:] * means[:-1]).sum() / (np.square(means).sum() or 1)
        values_shown = len(means) * (1 - lasting**2) / (1 + lasting**2)
        sizes = self.sizes * (1 + _DOUBT / (_DOUBT + values_shown))
        return replace(self, sizes=np.hypot(sizes, lasting * float(latest_error)))

    def at(self, horizons: Floats) -> Floats:
        """Past the last band, it goes on rising as it did on average."""
        slope = np.ptp(self.sizes) / (np.ptp(self.horizons) or 1)
        beyond = np.maximum(horizons - self.horizons[-1], 0)
        return np.asarray(np.interp(horizons, self.horizons, self.sizes) + slope * beyond)


def noise_in(errors: Floats, stretches: Ints, series: Ints) -> Floats:
    """Each error less the mean of its stretch of time, and then less that of its series in the stretch."""
    for cells in (stretches, stretches + series * (stretches.max() + 1))[: 1 + bool(series.any())]:
        rows = np.bincount(cells)[cells]
        apart = errors - np.bincount(cells, errors)[cells] / rows
        # A mean of few rows takes some of the noise with it, which the factor gives back.
        errors = np.where(rows > 1, apart * np.sqrt(rows / np.maximum(rows - 1, 1)), errors)
    return errors
