"""Dates and times as numbers. A cycle becomes a sine and a cosine, so that its ends meet."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.gaps import gap_flag, unseen_gaps_note
from thetalab.features.shared_frame import read_once

_DAYS_PER_YEAR = 365.2425


@stored
@dataclass(frozen=True)
class DateEncoder(Encoder):
    """The calendar parts of one column, as far as they varied in training."""

    column: str
    medians: dict[str, float]
    flags_gaps: bool

    @classmethod
    def fit(cls, column: str, moments: pd.Series) -> Self:
        present = moments.dropna()
        parts = _learnable_parts(present) if len(present) else {}
        medians = {name: float(np.median(part)) for name, part in parts.items() if np.ptp(part) > 0}
        return cls(column, medians, flags_gaps=len(present) < len(moments))

    def encode(self, frame: pd.DataFrame) -> Block:
        parts = read_once(frame, self.column, lambda: _calendar_parts(frame[self.column]))
        gaps = np.isnan(parts["date"])
        quantities = np.empty((len(frame), len(self.medians)), order="F")
        for position, (name, median) in enumerate(self.medians.items()):
            quantities[:, position] = np.where(gaps, median, parts[name])
        return Block(quantities, gaps[:, None].astype(float) if self.flags_gaps else None)

    def quantity_features(self) -> list[Feature]:
        return [Feature(f"{self.column}: {part}", (self.column,)) for part in self.medians]

    def flag_features(self) -> list[Feature]:
        return [gap_flag(self.column)] if self.flags_gaps else []

    def unseen_notes(self, frame: pd.DataFrame) -> list[str]:
        gaps = 0 if self.flags_gaps else int(np.isnat(frame[self.column].to_numpy()).sum())
        return [unseen_gaps_note(self.column, gaps)] if gaps else []


def _calendar_parts(column: pd.Series) -> dict[str, Floats]:
    moments, day = column.to_numpy(), np.timedelta64(1, "D")
    days = (moments - np.datetime64(0, "D")) / day
    whole_days = np.floor(days)
    weekday = (whole_days + 3) % 7  # 1 January 1970 was a Thursday, and Monday is 0.
    hour = (days - whole_days) * 24
    return {
        "date": whole_days,
        **_cycle("season", whole_days / _DAYS_PER_YEAR),
        "day of month": np.floor((moments - moments.astype("datetime64[M]")) / day) + 1,
        "weekday": weekday,
        "weekend": np.floor(weekday / 5),
        "hour": hour,
        **_cycle("hour", hour / 24),
    }


def _learnable_parts(moments: pd.Series) -> dict[str, Floats]:
    """Within one year a season cannot be told from a trend, and would bend the future back."""
    parts = _calendar_parts(moments)
    whole_year = np.ptp(parts["date"]) >= _DAYS_PER_YEAR - 7
    return {name: part for name, part in parts.items() if whole_year or not name.startswith("season")}


def _cycle(name: str, turns: Floats) -> dict[str, Floats]:
    return {f"{name} sine": np.sin(2 * np.pi * turns), f"{name} cosine": np.cos(2 * np.pi * turns)}
