"""The report's plots that fill a plane, a function each. Call them within `house_style`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from thetalab.base.arrays import Ints
from thetalab.report.content.parts import CostSurface, DecisionBoundary
from thetalab.report.plots.canvas import BLUE, CLASS_COLOURS, INK, ORANGE, new_axes, new_axes_3d
from thetalab.report.plots.curves import MOST_MARKERS, MOST_POINTS
from thetalab.resampling.splitter import sample

_CLASS_MARKERS = "o^sDvPX"
_FEWEST_OF_A_CLASS = 20


def confusion_map(matrix: Ints) -> Axes:
    """For more classes than a table of counts has room for."""
    axes = new_axes("predicted class", "actual class")
    axes.grid(False)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    # The root keeps rare confusions visible beside the diagonal.
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    return axes


def decision_boundary(boundary: DecisionBoundary, classes: int) -> Axes:
    grid = boundary.grid
    axes = new_axes(grid.x_name, grid.y_name)
    axes.grid(False)
    colours = [CLASS_COLOURS[index % len(CLASS_COLOURS)] for index in range(classes)]
    extent = grid.x[0], grid.x[-1], grid.y[0], grid.y[-1]
    axes.imshow(
        grid.values,
        ListedColormap(colours),
        vmin=-0.5,
        vmax=classes - 0.5,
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
        points = points[sample(len(points), max(round(share * len(points)), _FEWEST_OF_A_CLASS))]
        marker = _CLASS_MARKERS[index % len(_CLASS_MARKERS)]
        axes.plot(*points.T, marker, color=colour, markeredgewidth=0)
    return axes


def cost_contours(surface: CostSurface) -> Axes:
    grid = surface.grid
    axes = new_axes(grid.x_name, grid.y_name)
    axes.grid(False)
    # Squared steps are evenly spaced rings around a quadratic's minimum.
    levels = grid.values.min() + np.ptp(grid.values) * np.linspace(0.03, 1, 14) ** 2
    axes.contour(grid.x, grid.y, grid.values, levels, cmap="Blues_r", vmax=1.6 * levels[-1], linewidths=0.9)
    axes.autoscale(False)
    axes.plot(*surface.path.T, color=ORANGE, marker="." if len(surface.path) <= MOST_MARKERS else "")
    axes.plot(*surface.path[0], "o", color=INK)
    axes.plot(*surface.path[-1], "*", color=ORANGE, markersize=11)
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
