"""What a chart shows, with its title and a caption on how to read it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, cycle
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

Style = Literal["line", "steps", "dashed", "marked", "squares", "dots", "cloud", "ring", "bars"]


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    colour: str
    """A name in `COLOURS`, or a colour as CSS writes it."""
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
    colour: str = ""
    """As a series has. Without one it is the page's own."""


class Surface(NamedTuple):
    """`values[i, j]` belongs to the point (`x[j]`, `y[i]`), as `np.meshgrid(x, y)` lays them out."""

    style: Literal["classes", "contours", "bowl"]
    x: Floats
    y: Floats
    values: Floats | Ints
    colours: Sequence[str] = ()
    """Of the classes, whose places the values then are."""


class Grid(NamedTuple):
    """A heat map with names. A cell is orange above 0 and blue below, and the largest in size is darkest."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    row_title: str
    column_title: str
    texts: Sequence[Sequence[str]] = ()
    """What each cell says, if not its value."""
    legend: Sequence[tuple[float, str]] = ()
    """Values, and what their shades stand for. Without any, the scale runs evenly between the extremes."""


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    x: Scale = Scale("")
    y: Scale = Scale("")
    series: Sequence[Series] = ()
    surface: Surface | None = None
    bars: Sequence[Bar] = ()
    grid: Grid | None = None
    """The page sets these two as text, in place of an image."""


def ink_of(colour: str) -> str:
    return COLOURS.get(colour, colour)


def class_colours(classes: Sequence[str], leading: Iterable[str] = ()) -> dict[str, str]:
    """One for each. Where there are more classes than named colours, the `leading` ones have those."""
    order = classes if len(classes) <= len(COLOURS) else dict.fromkeys([*leading, *classes])
    # Steps of the golden angle keep the hues apart, however many are taken.
    more = (f"hsl({137.5 * at % 360:.0f},65%,{30 + 14 * (at % 3)}%)" for at in count())
    return dict(zip(order, chain(COLOURS, more), strict=False))


def with_rows(
    chart: Chart,
    x: Floats,
    y: Floats,
    classes: Mapping[str, Mask] | None = None,
    colours: Iterable[str] = COLOURS,
) -> Chart:
    """With rows as points, by class. A sample keeps those furthest out, and some of even the rarest class."""
    classes, points = classes or {"": np.ones(len(x), bool)}, []
    extremes = np.array([x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    for (name, own), colour, marker in zip(classes.items(), colours, cycle("o^sDv")):
        rows, most = np.flatnonzero(own), max(round(MOST_POINTS * own.mean()), _FEWEST_OF_A_CLASS)
        shown = np.union1d(rows[sample(len(rows), most)], extremes[own[extremes]])
        style: Style = "dots" if len(rows) < 200 else "cloud"
        points.append(Series(x[shown], y[shown], colour, style, name, marker))
    note = f" A sample of the {len(x):,} rows is drawn." * (len(x) > MOST_POINTS)
    return replace(chart, caption=chart.caption + note, series=[*points, *chart.series])


def steps(x: ArrayLike, y: Floats, colour: str) -> Series:
    """A line, with a mark at each step if they are few."""
    return Series(x, y, colour, "marked" if len(y) <= 30 else "line")


def padded(values: Floats, least_span: float = 0) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max(0.06 * (high - low), (least_span - (high - low)) / 2) or 1
    return low - margin, high + margin


def spread(points: int, most: int) -> Ints:
    """Evenly spaced places along a curve."""
    return np.arange(0, points, -(-points // most))


def tick_label(value: float, digits: int = 6) -> str:
    """Short, so that it takes little of a picture's room."""
    sign, size = "−" if value < 0 else "", abs(float(f"{value:.{digits}g}"))
    for suffix, unit, least in (("M", 1e6, 1e6), ("k", 1e3, 1e4)):
        if least <= size < 1e9:
            return f"{sign}{size / unit:.12g}{suffix}"
    return sign + (f"{size:.12g}" if size < 1e9 else np.format_float_scientific(size, trim="-"))
