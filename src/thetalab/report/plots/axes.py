"""An axis of a picture: the values that it spans, its ticks, and where a value lies along it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Floats
from thetalab.report.plots.charts import Chart, Scale, tick_label
from thetalab.report.plots.lettering import width_of

_MOST_STEPS = 5
# A line that leaves the picture is cut off there, and need not be followed further than this.
_FAR = 1e5


@dataclass(frozen=True)
class Axis:
    limits: tuple[float, float]
    """Of the values or, on a logarithmic axis, of their powers of ten."""
    logarithmic: bool
    ticks: Mapping[float, str]
    ends: tuple[float, float] = (0, 1)
    """Where in the picture the limits lie."""

    def between(self, start: float, stop: float) -> Self:
        return replace(self, ends=(start, stop))

    def place(self, values: ArrayLike) -> Floats:
        (low, high), (start, stop) = self.limits, self.ends
        shares = (_along(values, self.logarithmic) - low) / (high - low)
        return np.asarray(np.clip(start + shares * (stop - start), -_FAR, _FAR))


def axis_of(chart: Chart, name: Literal["x", "y"]) -> Axis:
    scale: Scale = getattr(chart, name)
    logarithmic, margin = scale.kind == "log", 0.1 if scale.ticks else 0.04
    given = scale.limits or (chart.surface and getattr(chart.surface, name))
    own = (
        [given] if given is not None else [list(scale.ticks), *(getattr(each, name) for each in chart.series)]
    )
    values = np.hstack([_along(each, logarithmic) for each in own])
    values = values[~np.isnan(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
    pad = margin * (high - low) if given is None else 0
    if given is None and any(each.style == "bars" for each in chart.series):
        low, high, pad = (min(low, 0), high + pad, 0) if name == "x" else (low, high, 0.3)
    if high - low <= 1e-12 * abs(high):
        pad = 0.05 * abs(high) or 1
    low, high = low - pad, high + pad
    if scale.ticks:
        return Axis((low, high), logarithmic, scale.ticks)
    room = 190 if chart.y.ticks else 260  # Names take more of the picture's width than numbers do.
    for steps in range(_MOST_STEPS, 0, -1):  # Long labels side by side need more room.
        places = _powers(low, high, steps) if logarithmic else _round_numbers(low, high, steps, scale.kind)
        labels = _labels(places, scale.kind)
        if name == "y" or sum(map(width_of, labels)) <= room - 10 * len(labels):
            break
    return Axis((low, high), logarithmic, dict(zip(places, labels, strict=True)))


def _along(values: ArrayLike, logarithmic: bool) -> Floats:
    """NaN for a value that has no place."""
    found = np.atleast_1d(np.asarray(values, float))
    found = np.where(np.isfinite(found) & ((found > 0) | (not logarithmic)), found, np.nan)
    return np.log10(found) if logarithmic else found


def _round_numbers(low: float, high: float, most_steps: int, kind: str) -> list[float]:
    least = (high - low) / (most_steps + 0.5)
    steps = (each * 10.0 ** math.floor(math.log10(least)) for each in (1, 2, 2.5, 5, 10))
    step = next((each for each in steps if each >= least and (kind != "whole" or each % 1 == 0)), 1)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _powers(low: float, high: float, most_steps: int) -> list[float]:
    """Powers of ten, with three times each where they are few."""
    if high - low < 1:
        return _round_numbers(10**low, 10**high, most_steps, "linear")
    stride, factors = math.ceil((high - low) / most_steps), (1, 3) if 2 * (high - low) < most_steps else (1,)
    powers = (power for power in range(math.floor(low), math.floor(high) + 1) if power % stride == 0)
    return [
        each * 10.0**power for power in powers for each in factors if low <= power + math.log10(each) <= high
    ]


def _labels(places: list[float], kind: str) -> list[str]:
    """Ticks close together far from 0 need more digits to be exact."""
    if kind == "percent":
        return [f"{100 * each:g}%" for each in places]
    return [tick_label(each, 12) for each in places]
