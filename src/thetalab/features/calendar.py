"""Dates and times as numbers. A cycle becomes a sine and a cosine, so that its ends meet."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature, missing_flag
from thetalab.features.outliers import Clipping, FitClipping
from thetalab.features.shared_frame import read_once

DAYS_PER_YEAR = 365.2425


@stored
@dataclass(frozen=True)
class DateEncoder(Encoder):
    """The calendar parts of one column, as far as they varied in training."""

    column: str
    medians: dict[str, float]
    flags_missing: bool
    outliers: Clipping
    """Of the day number, in which 9999-12-31 may stand for no end."""

    @classmethod
    def fit(cls, column: str, moments: pd.Series, clip: FitClipping) -> Self:
        parts = _calendar_parts(moments)
        clipping, present = clip(parts["date"][:, None]), moments.notna().to_numpy()
        low, high = clipping.ranges[:, 0]
        ordinary = (parts["date"] >= low) & (parts["date"] <= high)
        # Within one year a season cannot be told from a trend, and would bend the future back.
        whole_year = ordinary.any() and np.ptp(parts["date"][ordinary]) >= DAYS_PER_YEAR - 7
        medians = {
            name: float(np.median(part[ordinary]))
            for name, part in parts.items()
            if ordinary.any() and np.ptp(part[ordinary]) > 0 and (whole_year or "season" not in name)
        }
        return cls(column, medians, not present.all(), clipping)

    def encode(self, frame: pd.DataFrame) -> Block:
        parts = read_once(frame, self.column, lambda: _calendar_parts(frame[self.column]))
        days, flags = self.outliers.apply(parts["date"][:, None])
        parts, missing = parts | {"date": days[:, 0]}, np.isnan(days)
        quantities = np.empty((len(frame), len(self.medians)), order="F")
        for position, (name, median) in enumerate(self.medians.items()):
            quantities[:, position] = np.where(missing[:, 0], median, parts[name])
        return Block(quantities, np.hstack([missing, flags]) if self.flags_missing else flags)

    def quantity_features(self) -> list[Feature]:
        return [
            Feature(f"{self.column}: {part}", (self.column,), 1 if part == "date" else None)
            for part in self.medians
        ]

    def flag_features(self) -> list[Feature]:
        far = self.outliers.features([f"{self.column}: date"])
        own = [Feature(feature.name, (self.column,), feature.trend) for feature in far]
        return [missing_flag(self.column)] * self.flags_missing + own


def _calendar_parts(column: pd.Series) -> dict[str, Floats]:
    moments, day = column.to_numpy(), np.timedelta64(1, "D")
    days = (moments - np.datetime64(0, "D")) / day
    whole_days = np.floor(days)
    weekday = (whole_days + 3) % 7  # 1 January 1970 was a Thursday, and Monday is 0.
    hour = (days - whole_days) * 24
    return {
        "date": whole_days,
        **_cycle("season", whole_days / DAYS_PER_YEAR),
        "day of month": np.floor((moments - moments.astype("datetime64[M]")) / day) + 1,
        "weekday": weekday,
        "weekend": np.floor(weekday / 5),
        "hour": hour,
        **_cycle("hour", hour / 24),
    }


def _cycle(name: str, turns: Floats) -> dict[str, Floats]:
    return {f"{name} sine": np.sin(2 * np.pi * turns), f"{name} cosine": np.cos(2 * np.pi * turns)}
