"""Charts as SVG pictures. A name wraps, and the picture grows to hold it.

The few shapes are written directly, since importing a plotting library takes longer than a whole page does.
"""

import math
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.report.plots.axes import Axis, axis_of
from thetalab.report.plots.charts import COLOURS, Chart, Series, Style, Surface, ink_of, tick_label
from thetalab.report.plots.lettering import FONT_SIZE, LINE_HEIGHT, width_of, wrapped

_WIDTH, _PLOT_HEIGHT, _GAP, _NAMES_WIDTH = 340, 175, 6, 135
_INK, _GREY, _GRID, _EDGE = COLOURS["ink"], COLOURS["grey"], "#e9ecf0", "#b8c0c9"

_LINES: dict[Style, str] = {
    "line": 'stroke-width="1.7"',
    "steps": 'stroke-width="1.7"',
    "marked": 'stroke-width="1.7"',
    "squares": 'stroke-width="1.7"',
    "dashed": 'stroke-width="1.1" stroke-dasharray="4 3"',
}
# The shape, the radius and the fill of a style's marks.
_MARKS: dict[Style, tuple[str, float, str]] = {
    "marked": ("o", 2.6, 'stroke="none"'),
    "squares": ("s", 3.6, 'style="fill:white"'),
    "dots": ("o", 3, 'stroke="none" opacity=".8"'),
    "cloud": ("o", 2.3, 'stroke="none" opacity=".4"'),
    "ring": ("o", 6.5, 'style="fill:none"'),
}
_SHAPES = {
    "o": "M1 0A1 1 0 0 0-1 0A1 1 0 0 0 1 0Z",
    "^": "M0-1.2L1.2 1H-1.2Z",
    "v": "M0 1.2L1.2-1H-1.2Z",
    "s": "M-.9-.9H.9V.9H-.9Z",
    "D": "M0-1.3L1.3 0L0 1.3L-1.3 0Z",
    "*": "M0-1.2L.7 1L-1.1-.4H1.1L-.7 1Z",
}


def images(charts: Iterable[Chart]) -> dict[Chart, str]:
    """A data URI for each. As an image, an SVG keeps its ids and styles to itself, and can run nothing."""
    return {
        chart: "data:image/svg+xml;base64," + b64encode(svg_of(chart).encode()).decode()
        for chart in charts
        if not (chart.bars or chart.grid)
    }


def svg_of(chart: Chart, *, with_legend: bool = False) -> str:
    """A page sets the legend as text, so only a picture that stands alone needs one."""
    is_bowl = chart.surface and chart.surface.style == "bowl"
    shapes, height = _bowl(chart, chart.surface) if chart.surface and is_bowl else _plot(chart)
    for each in (each for each in chart.series if each.name and with_legend):
        shapes += _text([f"● {each.name}"], _WIDTH / 2, height, colour=ink_of(each.colour))
        height += LINE_HEIGHT
    size = f'width="{_WIDTH}" height="{height:.0f}" viewBox="0 0 {_WIDTH} {height:.0f}"'
    style = f'font-family="system-ui, sans-serif" font-size="{FONT_SIZE}" style="background:white"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(shapes)}</svg>'


def _plot(chart: Chart) -> tuple[list[str], float]:
    """The shapes, and the height that they take."""
    across, up = axis_of(chart, "x"), axis_of(chart, "y")
    title, names = wrapped(chart.y.label, _WIDTH), [wrapped(each, _NAMES_WIDTH) for each in up.ticks.values()]
    left = _GAP + max((width_of(line) for name in names for line in name), default=0)
    # A number is centred on its tick, even at the end of the axis.
    overhang = 0 if chart.x.ticks else max(map(width_of, across.ticks.values()), default=0) / 2
    left, right = max(left, overhang), _WIDTH - max(2 * _GAP, overhang)
    top = LINE_HEIGHT * len(title) + 1.5 * _GAP
    bottom = top + max(_PLOT_HEIGHT, len(names) * (LINE_HEIGHT * max(map(len, names), default=0) + 2))
    across, up = across.between(left, right), up.between(bottom, top)

    shapes = _text(title, 0, 0, "start", _INK)
    for y, name in zip(up.place(list(up.ticks)), names, strict=True):
        shapes += _text(name, left - _GAP, y - LINE_HEIGHT * len(name) / 2, "end")
        if not (chart.surface or chart.y.ticks):
            shapes.append(f'<path d="M{left:.1f} {y:.1f}H{right:.1f}" stroke="{_GRID}"/>')
    places, lines = across.place(list(across.ticks)), 0
    room = min(np.abs(np.diff(places)), default=_NAMES_WIDTH) if chart.x.ticks else _WIDTH
    for x, text in zip(places, across.ticks.values(), strict=True):
        name = wrapped(text, room)
        half, lines = max(map(width_of, name), default=0) / 2, max(lines, len(name))
        shapes += _text(name, min(max(x, half), _WIDTH - half), bottom + 5)
        if not chart.surface:
            shapes.append(f'<path d="M{x:.1f} {top}V{bottom}" stroke="{_GRID}"/>')
    under, title = bottom + LINE_HEIGHT * lines + 7, wrapped(chart.x.label, right - left)
    shapes += _text(title, (left + right) / 2, under, colour=_INK)

    frame = f"M{left:.1f} {top}V{bottom}H{right:.1f}"
    shapes.append(f'<clipPath id="plot"><path d="{frame}V{top}Z"/></clipPath><g clip-path="url(#plot)">')
    shapes += _surface(chart.surface, across, up) if chart.surface else []
    shapes += [_series(each, f"mark{at}", across, up) for at, each in enumerate(chart.series)]
    shapes.append(f'</g><path d="{frame}" fill="none" stroke="{_EDGE}"/>')
    return shapes, under + LINE_HEIGHT * len(title) + 2


def _text(
    lines: Sequence[str], x: float, top: float, anchor: str = "middle", colour: str = _GREY
) -> list[str]:
    return [
        f'<text x="{x:.1f}" y="{top + FONT_SIZE + LINE_HEIGHT * at:.1f}" text-anchor="{anchor}" '
        f'fill="{colour}">{escape(line)}</text>'
        for at, line in enumerate(lines)
    ]


def _path(x: Floats, y: Floats) -> str:
    """It breaks off at a point that has no place, as NaN has none."""
    parts, move = [], "M"
    for across, up in zip(x.tolist(), y.tolist(), strict=True):
        if math.isnan(across + up):
            move = "M"
        else:
            parts.append(f"{move}{across:.1f} {up:.1f}")
            move = "L"
    return "".join(parts)


def _series(series: Series, mark_id: str, across: Axis, up: Axis) -> str:
    x, y, ink = across.place(series.x), up.place(series.y), ink_of(series.colour)
    if series.style == "bars":
        start, thickness = across.place(0)[0], abs(np.subtract(*up.place([0, 0.36])))
        bars = "".join(f"M{start:.1f} {at:.1f}H{end:.1f}" for end, at in zip(x, y, strict=True))
        return f'<path d="{bars}" stroke="{ink}" stroke-width="{thickness:.1f}"/>'
    if series.style == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    line = f'stroke="{ink}" stroke-linejoin="round" {_LINES[series.style]}' if series.style in _LINES else ""
    if series.style not in _MARKS:
        return f'<path d="{_path(x, y)}" fill="none" {line}/>'
    shape, radius, fill = _MARKS[series.style]
    return (
        f'<marker id="{mark_id}" markerUnits="userSpaceOnUse" overflow="visible" stroke="{ink}">'
        f'<path d="{_SHAPES[series.marker or shape]}" transform="scale({radius})" fill="{ink}" {fill} '
        f'stroke-width="{1.3 / radius:.2f}"/></marker>'
        f'<path d="{_path(x, y)}" fill="none" {line} style="marker:url(#{mark_id})"/>'
    )


def _surface(surface: Surface, across: Axis, up: Axis) -> Iterator[str]:
    from contourpy import LineType, contour_generator

    x, y, values = across.place(surface.x), up.place(surface.y), surface.values

    def outlines(heights: Floats, level: float) -> str:
        lines = contour_generator(x, y, heights, line_type=LineType.Separate).lines(level)
        return "".join(_path(*np.asarray(line).T) for line in lines)

    if surface.style == "contours":
        # Squared steps are evenly spaced rings around a quadratic's minimum.
        for share in np.linspace(0.03, 1, 14):
            rings = outlines(values.astype(float), float(values.min() + np.ptp(values) * share**2))
            yield f'<path d="{rings}" fill="none" stroke="{ink_of("blue")}" opacity="{1 - 0.7 * share:.2f}"/>'
        return
    # A border of no class, outside the picture, closes each class's outlines.
    x, y = (np.pad(each, 1, "reflect", reflect_type="odd") for each in (x, y))
    for place in np.unique(values).astype(int):
        region, ink = outlines(np.pad(1.0 * (values == place), 1), 0.5), ink_of(surface.colours[place])
        yield f'<path d="{region}" fill="{ink}" fill-rule="evenodd" opacity=".16"/>'


def _bowl(chart: Chart, surface: Surface) -> tuple[list[str], float]:
    """Seen from above its nearest corner, with the tiles painted from the back."""
    heights = surface.values[::2, ::2]
    heights = (heights - heights.min()) / (np.ptp(heights) or 1)
    u, v = np.meshgrid(*(np.linspace(0, 1, count) for count in heights.shape[::-1]))
    x, floor = 170 + 135 * (u - v), 215 - 50 * (u + v)
    y = floor - 110 * heights
    shapes = [f'<path d="M170 215L305 165L170 115L35 165ZM35 165V55" fill="#f5f7f9" stroke="{_EDGE}"/>']
    for i, j in sorted(np.ndindex(*np.subtract(heights.shape, 1)), key=lambda cell: -sum(cell)):
        corners = [i, i, i + 1, i + 1], [j, j + 1, j + 1, j]
        fill = f"hsl(202,70%,{40 + 55 * math.sqrt(heights[corners].mean()):.0f}%)"
        tile = _path(x[corners], y[corners])
        shapes.append(f'<path d="{tile}Z" fill="{fill}" stroke="{COLOURS["blue"]}" stroke-width=".3"/>')

    def span(label: str, values: Floats) -> list[str]:
        return [label, " to ".join(tick_label(each, 3) for each in (values.min(), values.max()))]

    shapes += _text(span("cost J", surface.values.astype(float)), 0, 10, "start", _INK)
    shapes += _text(span(chart.x.label, surface.x), _WIDTH, 200, "end", _INK)
    shapes += _text(span(chart.y.label, surface.y), 0, 200, "start", _INK)
    return shapes, 235
