"""Dates and times as numbers. A cycle becomes a sine and a cosine, so that its ends meet."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats

_DAYS_PER_YEAR = 365.2425


def calendar_parts(moments: pd.Series) -> dict[str, Floats]:
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(dtype=float)
    whole_days = np.floor(days)
    weekday = (whole_days + 3) % 7  # 1 January 1970 was a Thursday, and Monday is 0.
    hour = (days - whole_days) * 24
    return {
        "date": whole_days,
        **_cycle("season", whole_days / _DAYS_PER_YEAR),
        "day of month": moments.dt.day.to_numpy(dtype=float),
        "weekday": weekday,
        "weekend": np.floor(weekday / 5),
        "hour": hour,
        **_cycle("hour", hour / 24),
    }


def learnable_parts(moments: pd.Series) -> dict[str, Floats]:
    """Within one year a season cannot be told from a trend, and would bend the future back."""
    parts = calendar_parts(moments)
    whole_year = np.ptp(parts["date"]) >= _DAYS_PER_YEAR - 7
    return {name: part for name, part in parts.items() if whole_year or not name.startswith("season")}


def _cycle(name: str, turns: Floats) -> dict[str, Floats]:
    return {f"{name} sine": np.sin(2 * np.pi * turns), f"{name} cosine": np.cos(2 * np.pi * turns)}
