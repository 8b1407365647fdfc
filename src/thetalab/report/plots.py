"""The report's plots, a function each. Call them within `house_style`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from thetalab.base.arrays import Floats, Ints
from thetalab.evaluation.diagnosis import LearningCurve
from thetalab.evaluation.options import Metric, higher_is_better, metric_label
from thetalab.report.canvas import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    SKY,
    export,
    house_style,
    new_axes,
    new_axes_3d,
    shortened,
    tick_label,
)
from thetalab.report.content import (
    CostSurface,
    DecisionBoundary,
    FittedCurve,
    Residuals,
    Thresholds,
    ValidationCurve,
)

MOST_POINTS = 800
_FEWEST_OF_A_CLASS = 20
_MOST_MARKERS = 30
_MOST_TICKS = 8
_MOST_IN_LEGEND = 6
_CLASS_COLOURS = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, INK, "#8c6d31", "#6a3d9a", GREY)
_CLASS_MARKERS = "o^sDvPX"
# Values that span more than this factor get a logarithmic axis.
_WIDE_RANGE = 30
_LEAST_SPAN = 0.05


def validation_curve_image(
    curve: ValidationCurve, metric: Metric, file_format: Literal["svg", "png"] = "png"
) -> bytes:
    """A file of its own. Only the SVG can show scripts that Matplotlib's font lacks."""
    with house_style():
        return export(validation_curve(curve, metric), file_format)


def cost_by_iteration(costs: Floats) -> Axes:
    axes = new_axes("iteration", "cost J")
    # A diverging cost is drawn only as far as an axis can reach.
    iterations = np.flatnonzero(np.abs(costs) < 1e100)
    axes.plot(
        iterations, costs[iterations], color=BLUE, marker="o" if len(iterations) <= _MOST_MARKERS else ""
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    _log_if_wide(axes, "y", costs[iterations])
    return axes


def learning_curve(curve: LearningCurve, metric: Metric) -> Axes:
    axes = _train_and_validation("training rows", curve.sizes, curve.train, curve.val, metric)
    _log_if_wide(axes, "x", curve.sizes)
    return axes


def validation_curve(curve: ValidationCurve, metric: Metric) -> Axes:
    values, train, val = np.asarray(curve.values), np.asarray(curve.train), np.asarray(curve.val)
    numeric = values.dtype.kind in "iuf"
    if numeric:
        order = np.argsort(values)
        values, train, val = values[order], train[order], val[order]
    # Few values, evenly spaced, read best. That also gives λ = 0 a place beside 0.001 and 10.
    evenly = not numeric or len(values) <= _MOST_TICKS or values[0] <= 0
    x = np.arange(len(values)) if evenly else values
    axes = _train_and_validation(curve.setting, x, train, val, metric, joined=numeric)
    if evenly:
        ticks = _spread(len(values), _MOST_TICKS) if numeric else x
        _name_ticks(axes, ticks, [_setting(value) for value in values[ticks]])
    else:
        _log_if_wide(axes, "x", values)
    if np.isfinite(val).any():
        best = val == (np.nanmax(val) if higher_is_better(metric) else np.nanmin(val))
        axes.plot(x[best], val[best], "o", markersize=11, markerfacecolor="none", color=INK)
    return axes


def threshold_curves(thresholds: Thresholds) -> Axes:
    axes, curve = new_axes("threshold", "score"), thresholds.curve
    # Evenly along the axis as well as among the rows, or a rare label's few high probabilities are lost.
    along = np.searchsorted(-curve.thresholds, np.linspace(-1, 0, MOST_POINTS // 2))
    count = len(curve.thresholds)
    shown = np.union1d(np.minimum(along, count - 1), _spread(count, MOST_POINTS // 2))
    for scores, colour in ((curve.precision, BLUE), (curve.recall, ORANGE), (curve.f1, GREEN)):
        axes.plot(curve.thresholds[shown], scores[shown], color=colour)
    axes.axvline(thresholds.chosen, color=INK, linestyle="--", linewidth=1)
    axes.set_ylim(0, 1.02)
    _legend(axes, ["precision", "recall", "F1", "chosen"])
    return axes


def residuals(rows: Residuals) -> Axes:
    axes = new_axes(f"predicted {rows.target}", "actual − predicted")
    _scatter(axes, rows.predicted, rows.actual - rows.predicted)
    axes.axhline(0, color=INK, linewidth=1)
    return axes


def actual_against_predicted(rows: Residuals) -> Axes:
    axes = new_axes(f"predicted {rows.target}", f"actual {rows.target}")
    _scatter(axes, rows.predicted, rows.actual)
    middle = float(np.median(rows.predicted))
    axes.axline((middle, middle), slope=1, color=INK, linewidth=1)
    return axes


def confusion_map(matrix: Ints) -> Axes:
    """For more classes than a table of counts has room for."""
    axes = new_axes("predicted class", "actual class")
    axes.grid(False)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    # The root keeps rare confusions visible beside the diagonal.
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    return axes


def fitted_curve(fit: FittedCurve) -> Axes:
    axes = new_axes(fit.feature, fit.target)
    _scatter(axes, fit.x, fit.y)
    # A polynomial may shoot off between the rows; the rows keep most of the picture.
    low, high = axes.get_ylim()
    axes.plot(fit.line_x, fit.line_y, color=ORANGE, linewidth=2)
    axes.set_ylim(np.clip(axes.get_ylim(), 1.5 * low - high / 2, 1.5 * high - low / 2).tolist())
    return axes


def decision_boundary(boundary: DecisionBoundary, classes: Sequence[str]) -> Axes:
    grid = boundary.grid
    axes = new_axes(grid.x_name, grid.y_name)
    axes.grid(False)
    colours = [_CLASS_COLOURS[index % len(_CLASS_COLOURS)] for index in range(len(classes))]
    extent = grid.x[0], grid.x[-1], grid.y[0], grid.y[-1]
    axes.imshow(
        grid.values,
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.16,
        extent=extent,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    axes.autoscale(False)
    share = MOST_POINTS / len(boundary.points)
    for index, colour in enumerate(colours):
        points = boundary.points[boundary.point_classes == index]
        points = points[_sample(len(points), max(round(share * len(points)), _FEWEST_OF_A_CLASS))]
        marker = _CLASS_MARKERS[index % len(_CLASS_MARKERS)]
        axes.plot(*points.T, marker, color=colour, markeredgewidth=0)
    if len(classes) <= _MOST_IN_LEGEND:
        _legend(axes, [shortened(name, 42 // len(classes)) for name in classes])
    return axes


def cost_contours(surface: CostSurface) -> Axes:
    grid = surface.grid
    axes = new_axes(grid.x_name, grid.y_name)
    axes.grid(False)
    # Squared steps are evenly spaced rings around a quadratic's minimum.
    levels = grid.values.min() + np.ptp(grid.values) * np.linspace(0.03, 1, 14) ** 2
    axes.contour(grid.x, grid.y, grid.values, levels, cmap="Blues_r", vmax=1.6 * levels[-1], linewidths=0.9)
    axes.autoscale(False)
    axes.plot(*surface.path.T, color=ORANGE, marker="." if len(surface.path) <= _MOST_MARKERS else "")
    axes.plot(*surface.path[0], "o", color=INK)
    axes.plot(*surface.path[-1], "*", color=ORANGE, markersize=11)
    _legend(axes, ["descent", "start", "end"])
    return axes


def cost_bowl(surface: CostSurface) -> Axes:
    grid = surface.grid
    axes = new_axes_3d(grid.x_name, grid.y_name, "cost J")
    axes.plot_surface(  # type: ignore[attr-defined]
        *np.meshgrid(grid.x, grid.y),
        grid.values,
        rcount=16,
        ccount=16,
        cmap="Blues_r",
        edgecolor=BLUE,
        linewidth=0.2,
    )
    return axes


def _train_and_validation(
    x_label: str, x: Floats | Ints, train: Floats, val: Floats, metric: Metric, *, joined: bool = True
) -> Axes:
    better = "higher" if higher_is_better(metric) else "lower"
    axes = new_axes(x_label, f"{metric_label(metric)} ({better} is better)")
    line = "-" if joined else ""
    axes.plot(x, train, f"s{line}", color=BLUE, markersize=6, markerfacecolor="white")
    axes.plot(x, val, f"o{line}", color=ORANGE)
    if higher_is_better(metric):
        # No score is above 1, and a hundredth should not fill the plot.
        low, high = axes.get_ylim()
        high = min(high, 1 + (high - low) / 20)
        axes.set_ylim(min(low, high - _LEAST_SPAN), high)
    elif _log_if_wide(axes, "y", val):
        # A training error of all but 0 would squeeze the rest into a line.
        least, most = np.min(val), np.nanmax(np.r_[train, val])
        axes.set_ylim(np.clip(np.nanmin(np.r_[train, val]), least / _WIDE_RANGE, least) / 1.3, most * 1.3)
    _legend(axes, ["training", "validation"])
    return axes


def _scatter(axes: Axes, x: Floats, y: Floats) -> None:
    # The rows furthest out say most about a model's errors, so a sample keeps them.
    shown = np.union1d(_sample(len(x)), [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    axes.plot(x[shown], y[shown], "o", color=BLUE, alpha=0.8 if len(x) < 200 else 0.4, markeredgewidth=0)


def _sample(count: int, most: int = MOST_POINTS) -> Ints:
    return np.random.default_rng(0).permutation(count)[:most]


def _spread(count: int, most: int) -> Ints:
    return np.arange(0, count, -(-count // most))


def _log_if_wide(axes: Axes, name: Literal["x", "y"], values: Floats | Ints) -> bool:
    if len(values) == 0 or not 0 < _WIDE_RANGE * np.min(values) < np.max(values) < np.inf:
        return False
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    few_decades = np.max(values) < 1000 * np.min(values)
    axis.set_major_locator(LogLocator(subs=(1, 3) if few_decades else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(tick_label)
    return True


def _setting(value: float | str) -> str:
    return value if isinstance(value, str) else tick_label(float(f"{value:.3g}"))


def _name_ticks(axes: Axes, ticks: Ints, names: list[str]) -> None:
    room = 56 // len(names)
    if max(map(len, names)) <= room:
        axes.set_xticks(ticks, names)
    else:
        axes.set_xticks(ticks, [shortened(name, 16) for name in names], rotation=35, ha="right")
        axes.set_position((0.19, 0.33, 0.775, 0.57))
    axes.margins(x=0.1)


def _legend(axes: Axes, names: Sequence[str]) -> None:
    """A row above the plot, naming its first lines."""
    legend = axes.legend(
        axes.lines[: len(names)],
        ["-"] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1.01),
        ncols=len(names),
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.4,
        handletextpad=0.4,
    )
    # Some versions of Matplotlib drop a name that starts with _, unless it is set afterwards.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
