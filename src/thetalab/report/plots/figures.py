"""Which plots a report gets, each with its title, its legend and a caption on how to read it."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from thetalab.base.wording import number
from thetalab.report.content.parts import Report, Thresholds
from thetalab.report.content.words import setting_name
from thetalab.report.plots import curves as plots
from thetalab.report.plots import surfaces
from thetalab.report.plots.canvas import CLASS_COLOURS, data_uri, house_style, new_axes
from thetalab.report.plots.charts import Chart, draw_chart
from thetalab.report.tables import LARGEST_MATRIX, Bar, category_bars

# A task may have hundreds of labels or targets.
MOST_OF_A_KIND = 5
_TOP_SHARE = 0.2

Legend = Sequence[tuple[str, str, str]]
"""Each name with its colour and style. The page sets it as text, so that a long name can wrap."""


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    image: str = ""
    """A data URI. A figure has this or `bars`."""
    bars: Sequence[Bar] = ()
    legend: Legend = ()


FiguresBySection = dict[str, list[Figure]]
"""By the section of the page."""


class _Plot(NamedTuple):
    title: str
    content: Chart | Axes | list[Bar]
    caption: str
    legend: Legend = ()
    """A chart brings its own."""


def figures_of(report: Report) -> FiguresBySection:
    sections = {
        "effects": _effects,
        "decisions": _decisions,
        "model": _model,
        "errors": _errors,
        "training": _training,
    }
    with house_style():
        axes = new_axes("", "")
        return {name: [_drawn(plot, axes) for plot in find(report)] for name, find in sections.items()}


def _drawn(plot: _Plot, shared: Axes) -> Figure:
    title, content, caption, _ = plot
    if isinstance(content, list):
        return Figure(title, caption, bars=content)
    if isinstance(content, Chart):
        legend = [(each.name, each.colour, each.style) for each in content.series if each.name]
        return Figure(title, caption, data_uri(draw_chart(content, shared)), legend=legend)
    return Figure(title, caption, data_uri(content), legend=plot.legend)


def _effects(report: Report) -> Iterator[_Plot]:
    effects = report.explanation.effects if report.explanation else []
    for effect in effects:
        if effect.kind == "category":
            bars = category_bars(effect, as_percent=bool(report.classes))
            yield _Plot(effect.column, bars, effect.sentence)
        elif report.classes:
            yield _Plot(
                effect.column, plots.effect_on_classes(effect, effects, report.classes), effect.sentence
            )
        else:
            yield _Plot(effect.column, plots.effect_on_target(effect, effects), effect.sentence)


def _decisions(report: Report) -> Iterator[_Plot]:
    if not (decisions := report.decisions):
        return
    alone = len(decisions.thresholds) == 1
    for label in decisions.thresholds[:MOST_OF_A_KIND]:
        if decisions.costs:
            caption = "At 0 every row is flagged, and at 1 none is. Lower is better."
            yield _Plot(
                f"Cost by threshold for “{label.label}”",
                plots.threshold_costs(label, *decisions.costs),
                caption,
            )
        if alone or not decisions.costs:
            caption = (
                f"The threshold is {number(label.chosen)}. A higher one makes more of the flagged rows right "
                "(precision), but finds fewer (recall)."
            )
            yield _Plot(f"Threshold for “{label.label}”", plots.threshold_scores(label), caption)
        if alone:
            yield _Plot("Gains", plots.gains(label), _gain(label))
    which = "" if decisions.thresholds else " This is for each row's likeliest class."
    caption = f"On the dashed line, of the rows that are given 30%, three in ten come true.{which}"
    yield _Plot("Calibration", plots.calibration(decisions.reliability), caption)


def _gain(label: Thresholds) -> str:
    curve = label.curve
    found = np.interp(_TOP_SHARE, np.r_[0, curve.flagged / curve.flagged[-1]], np.r_[0, curve.recall])
    return f"The likeliest {_TOP_SHARE:.0%} of the rows hold {found:.0%} of those that are “{label.label}”."


def _model(report: Report) -> Iterator[_Plot]:
    if fit := report.fitted_curve:
        caption = f"The points are rows, and the line is the model.{_sampled(fit.x)}"
        yield _Plot("Fitted curve", plots.fitted_curve(fit), caption)
    if boundary := report.decision_boundary:
        caption = f"The points are rows, and the shading is the predicted class.{_sampled(boundary.points)}"
        classes, colours = report.classes, CLASS_COLOURS
        legend = [
            (*each, "dots") for each in zip(classes, colours, strict=False) if len(classes) <= len(colours)
        ]
        yield _Plot("Decision boundary", surfaces.decision_boundary(boundary, len(classes)), caption, legend)
    if surface := report.cost_surface:
        yield _Plot(
            "Cost surface",
            surfaces.cost_bowl(surface),
            "The cost of every pair of weights, on the scaled feature.",
        )
        caption = "The surface from above: each ring is one cost. Training went from the dot to the star."
        yield _Plot("The path of descent", surfaces.cost_contours(surface), caption)


def _errors(report: Report) -> Iterator[_Plot]:
    if report.confusion is not None and report.confusion.ndim == 2 and len(report.confusion) > LARGEST_MATRIX:
        caption = "Classes are in the order of their scores above. Darker is more of the actual class."
        yield _Plot(f"All {len(report.confusion)} classes", surfaces.confusion_map(report.confusion), caption)
    for rows in report.residuals[:MOST_OF_A_KIND]:
        caption = "A bend is a pattern that the model misses. A funnel means that errors grow with the value."
        yield _Plot(f"Residuals of {rows.target}", plots.residuals(rows), caption + _sampled(rows.actual))
        if len(report.residuals) == 1:
            caption = f"Exact predictions lie on the line.{_sampled(rows.actual)}"
            yield _Plot("Actual against predicted", plots.actual_against_predicted(rows), caption)


def _training(report: Report) -> Iterator[_Plot]:
    curves = report.curves
    # A solution in closed form is a single step, which is worth drawing only if it went wrong.
    if curves.costs is not None and len(curves.costs) >= (2 if report.verdict.verdict == "diverged" else 3):
        caption = f"A healthy fit falls, then levels off. {curves.caveat}"
        yield _Plot("Cost by iteration", plots.cost_by_iteration(curves.costs), caption)
    if curves.learning:
        caption = (
            "A gap that is still closing calls for more rows. Curves that meet at a poor score call for a "
            f"richer model. {curves.caveat}"
        )
        yield _Plot("Learning curve", plots.learning_curve(curves.learning, curves.metric), caption)
    for curve in report.validation_curves:
        caption = f"A ring marks the best validation score. The other settings are those of {curve.held_at}."
        yield _Plot(
            f"Validation curve: {setting_name(curve.setting)}", plots.validation_curve(curve), caption
        )


def _sampled(rows: Sized) -> str:
    return f" A sample of the {len(rows):,} rows is drawn." if len(rows) > plots.MOST_POINTS else ""
