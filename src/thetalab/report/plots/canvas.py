"""Blank figures in the house style, users' text made safe for them, and figures as files.

There is no pyplot, and `rcParams` change only within `house_style`.
"""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
INK, GREY = "#1f2933", "#66717e"
CLASS_COLOURS = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, INK, "#8c6d31", "#6a3d9a", GREY)

_INCHES = 4.2, 2.9
_STYLE: dict[Any, Any] = {
    "font.size": 10.5,
    "text.color": INK,
    "text.parse_math": False,  # a column may be called "$ in, $ out"
    "axes.edgecolor": "#b8c0c9",
    "axes.labelcolor": INK,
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
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # the browser draws the text, and has fonts for every script
    "svg.hashsalt": "thetalab",  # or else ids are random
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and export within this. It also shuts out a user's own matplotlibrc."""
    defaults: dict[Any, Any] = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"
    }
    with matplotlib.rc_context({**defaults, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_axes(x_label: str, y_label: str) -> Axes:
    # Fixed margins: a layout engine would draw everything twice.
    axes = Figure(figsize=_INCHES).add_axes((0.17, 0.17, 0.78, 0.8))
    axes.xaxis.set_label_coords(0.5, -0.125)
    axes.yaxis.set_label_coords(-0.16, 0.5)
    label_axes(axes, x_label, y_label)
    axes.locator_params(nbins=5)
    axes.xaxis.set_major_formatter(tick_label)
    axes.yaxis.set_major_formatter(tick_label)
    return axes


def label_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set_xlabel(shortened(x_label, 42))
    axes.set_ylabel(shortened(y_label, 30))


def new_axes_3d(x_label: str, y_label: str, z_label: str) -> Axes:
    axes = Figure(figsize=_INCHES).add_axes((0, 0.11, 0.92, 0.93), projection="3d")
    axes.set(xlabel=shortened(x_label, 24), ylabel=shortened(y_label, 24), zlabel=z_label)
    axes.locator_params(nbins=4)
    return axes


def tick_label(value: float, _position: object = None) -> str:
    """Short enough for the fixed margins, and never maths text."""
    sign, size = "−" if value < 0 else "", abs(value)
    if 1e4 <= size < 1e6:
        return f"{sign}{size / 1e3:g}k"
    return f"{sign}{size / 1e6:g}M" if 1e6 <= size < 1e9 else f"{sign}{size:g}"


def shortened(text: str, most: int) -> str:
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


def data_uri(axes: Axes) -> str:
    """As an image, an SVG keeps its ids and styles to itself, and can run nothing."""
    return "data:image/svg+xml;base64," + b64encode(export(axes, "svg")).decode()
