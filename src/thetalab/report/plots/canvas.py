"""Charts as pictures, drawn by Matplotlib in the house style, with users' text made safe for them.

There is no pyplot, and `rcParams` change only within `house_style`.
"""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from thetalab.report.plots.charts import COLOURS, Chart, Scale, Style, Surface, tick_label

_SERIES_STYLES: dict[Style, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--", "linewidth": 1},
    "marked": {"marker": "o"},
    "squares": {"marker": "s", "markersize": 6, "markerfacecolor": "white"},
    "dots": {"marker": "o", "linestyle": "", "markersize": 5, "markeredgewidth": 0, "alpha": 0.8},
    "cloud": {"marker": "o", "linestyle": "", "markeredgewidth": 0, "alpha": 0.4},
    "ring": {"marker": "o", "linestyle": "", "markersize": 11, "markerfacecolor": "none"},
}
_INCHES = 4.2, 2.9
_STYLE: dict[Any, Any] = {
    "font.size": 10.5,
    "text.color": COLOURS["ink"],
    "text.parse_math": False,  # a column may be called "$ in, $ out"
    "axes.edgecolor": "#b8c0c9",
    "axes.labelcolor": COLOURS["ink"],
    "axes.titley": 1.0,  # or else every tick is measured, to find a place for no title
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 0,
    "xtick.color": COLOURS["grey"],
    "ytick.color": COLOURS["grey"],
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # the browser draws the text, and has fonts for every script
    "svg.hashsalt": "thetalab",  # or else ids are random
}


def images(charts: Iterable[Chart]) -> dict[Chart, str]:
    """A data URI for each. As an image, an SVG keeps its ids and styles to itself, and can run nothing."""
    with house_style():
        shared = new_axes()
        drawn = {chart: export(draw(chart, shared), "svg") for chart in charts if not chart.bars}
    return {chart: "data:image/svg+xml;base64," + b64encode(svg).decode() for chart, svg in drawn.items()}


def chart_image(chart: Chart) -> bytes:
    """A PNG that stands alone, and so holds its own legend."""
    with house_style():
        axes = draw(chart, new_axes())
        axes.legend()
        return export(axes, "png")


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and export within this. It also shuts out a user's own matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_axes() -> Axes:
    # Fixed margins: a layout engine would draw everything twice.
    axes = Figure(figsize=_INCHES).add_axes((0.17, 0.17, 0.78, 0.8))
    axes.xaxis.set_label_coords(0.5, -0.125)
    axes.yaxis.set_label_coords(-0.16, 0.5)
    return axes


def draw(chart: Chart, shared: Axes) -> Axes:
    """Lines alone replace those on the shared axes, since making axes takes twice as long as drawing."""
    if chart.surface and chart.surface.style == "bowl":
        return _bowl(chart, chart.surface)
    axes = new_axes() if chart.surface or chart.y.ticks else shared
    for line in list(axes.lines):
        line.remove()
    axes.set(xlabel=_shortened(chart.x.label, 42), ylabel=_shortened(chart.y.label, 30))
    axes.set_xscale("log" if chart.x.kind == "log" else "linear")
    axes.set_yscale("log" if chart.y.kind == "log" else "linear")
    if chart.y.ticks:  # Names need more room than numbers.
        axes.set_position((0.38, 0.17, 0.57, 0.8))
        axes.grid(visible=False, axis="y")
    for each in chart.series:
        if each.style == "bars":
            axes.barh(each.y, each.x, 0.36, color=COLOURS[each.colour])
        else:
            style: dict[str, Any] = _SERIES_STYLES[each.style] | (
                {"marker": each.marker} if each.marker else {}
            )
            axes.plot(each.x, each.y, color=COLOURS[each.colour], label=each.name, **style)
    axes.relim()
    axes.margins(x=0.1 if chart.x.ticks else 0.04)
    axes.autoscale()
    if chart.surface:
        _shade(axes, chart.surface)
    _set_ticks(axes.xaxis, chart.x, axes.set_xlim(chart.x.limits or axes.get_xlim()))
    _set_ticks(axes.yaxis, chart.y, axes.set_ylim(chart.y.limits or axes.get_ylim()))
    return axes


def _shade(axes: Axes, surface: Surface) -> None:
    style, x, y, values = surface
    axes.grid(False)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    if style == "contours":
        # Squared steps are evenly spaced rings around a quadratic's minimum.
        levels = values.min() + np.ptp(values) * np.linspace(0.03, 1, 14) ** 2
        axes.contour(x, y, values, levels, cmap="Blues_r", vmax=1.6 * levels[-1], linewidths=0.9, zorder=1)
        return
    if style == "classes":
        colours = to_rgba_array([*COLOURS.values()], alpha=0.16)[values.astype(int) % len(COLOURS)]
    else:  # The root keeps rare confusions visible beside the diagonal.
        colours = matplotlib.colormaps["Blues"](np.sqrt(values))
    extent = x[0], x[-1], y[0], y[-1]
    axes.imshow(colours, extent=extent, origin="lower", aspect="auto", interpolation="none")


def _bowl(chart: Chart, surface: Surface) -> Axes:
    axes = Figure(figsize=_INCHES).add_axes((0, 0.11, 0.92, 0.93), projection="3d")
    axes.set(xlabel=chart.x.label, ylabel=chart.y.label, zlabel="cost J")
    axes.locator_params(nbins=4)
    mesh = *np.meshgrid(surface.x, surface.y), surface.values
    axes.plot_surface(*mesh, rcount=16, ccount=16, cmap="Blues_r", edgecolor=COLOURS["blue"], linewidth=0.2)  # type: ignore[attr-defined]
    return axes


def _set_ticks(axis: Axis, scale: Scale, limits: tuple[float, float]) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter((lambda at, _: f"{100 * at:g}%") if scale.kind == "percent" else tick_label)
    if scale.ticks:
        names = [_shortened(name, 19) if axis is axis.axes.yaxis else name for name in scale.ticks.values()]
        axis.set_ticks(list(scale.ticks), names)
    elif scale.kind == "log":
        few_decades = np.ptp(np.log10(limits)) < 3
        axis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,), numticks=6))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=scale.kind == "whole"))


def _shortened(text: str, most: int) -> str:
    """One line of at most so many characters, without the control characters that XML forbids."""
    line = "".join(character if character.isprintable() else " " for character in text)
    # Long names often differ only at their ends, so the middle goes.
    return line if len(line) <= most else f"{line[: most // 2]}…{line[len(line) - (most - 1) // 2 :]}"


def export(axes: Axes, file_format: Literal["svg", "png"]) -> bytes:
    """The same bytes for the same figure: no date, and no version."""
    stamps = ("Date", "Creator", "Format", "Type") if file_format == "svg" else ("Software",)
    file = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, format=file_format, dpi=150, metadata=dict.fromkeys(stamps))
    return file.getvalue()
