"""What a chart shows, with its title and a caption on how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.resampling import sample

# Okabe and Ito's colours, which stay apart for colour-blind readers, and four more.
COLOURS = {
    "blue": "#0072b2",
    "orange": "#d55e00",
    "green": "#009e73",
    "pink": "#cc79a7",
    "amber": "#e69f00",
    "sky": "#56b4e9",
    "ink": "#1f2933",
    "brown": "#8c6d31",
    "violet": "#6a3d9a",
    "grey": "#66717e",
}
MOST_POINTS, _FEWEST_OF_A_CLASS = 800, 20

Style = Literal["line", "dashed", "marked", "squares", "dots", "cloud", "ring", "bars"]


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    colour: str
    """A name in `COLOURS`."""
    style: Style = "line"
    name: str = ""
    """For the legend, which leaves out a series without one."""
    marker: str = ""
    """In place of the style's own."""


@dataclass(frozen=True)
class Scale:
    label: str
    kind: Literal["linear", "log", "whole", "percent"] = "linear"
    limits: tuple[float, float] | None = None
    """None fits them to the series."""
    ticks: Mapping[float, str] = field(default_factory=dict)
    """Names at places, instead of round numbers."""


class Bar(NamedTuple):
    name: str
    text: str
    share: float
    """Of the room that the bars have."""
    interval: str = ""
    whisker: tuple[float, float] | None = None
    """The ends of its interval, as such shares."""
    faint: bool = False


class Surface(NamedTuple):
    """`values[i, j]` belongs to the point (`x[j]`, `y[i]`), as `np.meshgrid(x, y)` lays them out."""

    style: Literal["classes", "shares", "contours", "bowl"]
    x: Floats
    y: Floats
    values: Floats | Ints


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    x: Scale = Scale("")
    y: Scale = Scale("")
    series: Sequence[Series] = ()
    surface: Surface | None = None
    bars: Sequence[Bar] = ()
    """The page sets these as text, in place of an image."""


def with_rows(chart: Chart, x: Floats, y: Floats, classes: Mapping[str, Mask] | None = None) -> Chart:
    """With rows as points, by class. A sample keeps those furthest out, and some of even the rarest class."""
    classes, points = classes or {"": np.ones(len(x), bool)}, []
    extremes = np.array([x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    for (name, own), colour, marker in zip(classes.items(), cycle(COLOURS), cycle("o^sDvPX")):
        rows, most = np.flatnonzero(own), max(round(MOST_POINTS * own.mean()), _FEWEST_OF_A_CLASS)
        shown = np.union1d(rows[sample(len(rows), most)], extremes[own[extremes]])
        style: Style = "dots" if len(rows) < 200 else "cloud"
        points.append(
            Series(x[shown], y[shown], colour, style, name * (len(classes) <= len(COLOURS)), marker)
        )
    note = f" A sample of the {len(x):,} rows is drawn." * (len(x) > MOST_POINTS)
    return replace(chart, caption=chart.caption + note, series=[*points, *chart.series])


def steps(x: ArrayLike, y: Floats, colour: str) -> Series:
    """A line, with a mark at each step if they are few."""
    return Series(x, y, colour, "marked" if len(y) <= 30 else "line")


def padded(values: Floats, least_span: float = 0) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max(0.06 * (high - low), (least_span - (high - low)) / 2) or 1
    return low - margin, high + margin


def spread(count: int, most: int) -> Ints:
    """Evenly spaced places along a curve."""
    return np.arange(0, count, -(-count // most))


def tick_label(value: float, _position: object = None) -> str:
    """Short enough for the fixed margins, and never maths text."""
    sign, size = "−" if value < 0 else "", abs(value)
    if 1e4 <= size < 1e6:
        return f"{sign}{size / 1e3:g}k"
    return f"{sign}{size / 1e6:g}M" if 1e6 <= size < 1e9 else f"{sign}{size:g}"
