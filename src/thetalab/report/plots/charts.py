"""Lines and points on two axes: as plain values, and drawn by Matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from thetalab.report.plots.canvas import export, house_style, label_axes, new_axes, tick_label

Style = Literal["line", "dashed", "marked", "squares", "dots", "cloud", "ring"]

_STYLES: dict[Style, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--", "linewidth": 1},
    "marked": {"marker": "o"},
    "squares": {"marker": "s", "markersize": 6, "markerfacecolor": "white"},
    "dots": {"marker": "o", "linestyle": "", "markersize": 5, "markeredgewidth": 0, "alpha": 0.8},
    "cloud": {"marker": "o", "linestyle": "", "markeredgewidth": 0, "alpha": 0.4},
    "ring": {"marker": "o", "linestyle": "", "markersize": 11, "markerfacecolor": "none"},
}


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    colour: str
    style: Style = "line"
    name: str = ""
    """For the legend, which leaves out a series without one."""


@dataclass(frozen=True)
class Scale:
    label: str
    kind: Literal["linear", "log", "whole", "percent"] = "linear"
    limits: tuple[float, float] | None = None
    """None fits them to the series."""
    ticks: Mapping[float, str] = field(default_factory=dict)
    """Names at places, instead of round numbers."""


@dataclass(frozen=True)
class Chart:
    x: Scale
    y: Scale
    series: Sequence[Series]


def draw_chart(chart: Chart, axes: Axes) -> Axes:
    """In place of the chart that the axes held. Making new axes takes twice as long as drawing on them."""
    for line in list(axes.lines):
        line.remove()
    label_axes(axes, chart.x.label, chart.y.label)
    axes.set_xscale("log" if chart.x.kind == "log" else "linear")
    axes.set_yscale("log" if chart.y.kind == "log" else "linear")
    for each in chart.series:
        axes.plot(each.x, each.y, color=each.colour, label=each.name, **_STYLES[each.style])
    axes.relim()
    axes.margins(x=0.1 if chart.x.ticks else 0.04)
    axes.autoscale()
    _set_ticks(axes.xaxis, chart.x, axes.set_xlim(chart.x.limits or axes.get_xlim()))
    _set_ticks(axes.yaxis, chart.y, axes.set_ylim(chart.y.limits or axes.get_ylim()))
    return axes


def chart_image(chart: Chart) -> bytes:
    """A PNG that stands alone, and so holds its own legend."""
    with house_style():
        axes = draw_chart(chart, new_axes("", ""))
        axes.legend()
        return export(axes, "png")


def percent_label(share: float, _position: object) -> str:
    return f"{100 * share:g}%"


def _set_ticks(axis: Axis, scale: Scale, limits: tuple[float, float]) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(percent_label if scale.kind == "percent" else tick_label)
    if scale.ticks:
        axis.set_major_locator(FixedLocator(list(scale.ticks)))
        axis.set_major_formatter(lambda place, _: scale.ticks[place])
    elif scale.kind == "log":
        few_decades = np.ptp(np.log10(limits)) < 3
        axis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,), numticks=6))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=scale.kind == "whole"))
