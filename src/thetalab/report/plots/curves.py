"""The report's plots of lines and points, a function each."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.evaluation.options import Metric, higher_is_better, metric_label
from thetalab.predictor.explanation import Effect
from thetalab.report.content.parts import FittedCurve, Reliability, Residuals, Thresholds, ValidationCurve
from thetalab.report.content.words import setting_name
from thetalab.report.plots.canvas import BLUE, CLASS_COLOURS, GREEN, GREY, INK, ORANGE, tick_label
from thetalab.report.plots.charts import Chart, Scale, Series
from thetalab.resampling.splitter import sample

MOST_POINTS = 800
MOST_MARKERS = 30
_MOST_TICKS, _LETTERS_ACROSS = 7, 44
# Values that span more than this factor get a logarithmic axis.
_WIDE_RANGE = 30
_LEAST_SPAN = 0.05
_SHARES = 0, 1.02

# What drives the answer


def effect_on_target(found: Effect, every_effect: Sequence[Effect]) -> Chart:
    """Targets have units of their own, so only the one that the effect's sentence is about is drawn."""
    (x, along), (target, curve) = _along(found), next(iter(found.curves.items()))
    # All effects share a scale, so that a weak one looks weak.
    limits = _padded(np.concatenate([each.curves.get(target, []) for each in every_effect]))
    return Chart(along, Scale(f"predicted {target}", limits=limits), [Series(x, curve, BLUE, "marked")])


def effect_on_classes(found: Effect, every_effect: Sequence[Effect], classes: Sequence[str]) -> Chart:
    """A class keeps its colour from plot to plot, if there are colours enough."""
    x, along = _along(found)
    highest = max(max(curve) for each in every_effect for curve in each.curves.values())
    limits = 0, min(_SHARES[1], 1.08 * highest or 1)
    if len(found.curves) == 1:
        ((name, curve),) = found.curves.items()
        return Chart(
            along, Scale(f"probability of {name}", "percent", limits), [Series(x, curve, BLUE, "marked")]
        )
    order = list(classes if len(classes) <= len(CLASS_COLOURS) else found.curves)
    series = [
        Series(x, curve, CLASS_COLOURS[order.index(name)], "marked", name)
        for name, curve in found.curves.items()
    ]
    return Chart(along, Scale("probability", "percent", limits), series)


def _along(found: Effect) -> tuple[Floats, Scale]:
    """The places of a column's numbers or dates."""
    if found.kind == "number":
        x = np.array(found.values, float)
        return x, Scale(found.column, "linear" if (x % 1).any() else "whole")
    seconds = np.array(found.values, "datetime64[s]").astype(float)
    named = (len(seconds) // 8, -1 - len(seconds) // 8)
    return seconds, Scale(found.column, ticks={seconds[at]: str(found.values[at])[:16] for at in named})


def fitted_curve(fit: FittedCurve) -> Chart:
    # A polynomial may shoot off between the rows; the rows keep most of the picture.
    low, high = _padded(fit.y)
    limits = np.clip(_padded(np.r_[fit.y, fit.line_y]), 1.5 * low - high / 2, 1.5 * high - low / 2)
    series = [_scatter(fit.x, fit.y), Series(fit.line_x, fit.line_y, ORANGE)]
    return Chart(Scale(fit.feature), Scale(fit.target, limits=tuple(limits)), series)


# From probabilities to decisions


def threshold_scores(label: Thresholds) -> Chart:
    curve, shown = label.curve, _thinned(label)
    scores = {"precision": (curve.precision, BLUE), "recall": (curve.recall, ORANGE), "F1": (curve.f1, GREEN)}
    series = [
        Series(curve.thresholds[shown], values[shown], colour, name=name)
        for name, (values, colour) in scores.items()
    ]
    chosen = Series([label.chosen] * 2, _SHARES, INK, "dashed", "threshold")
    return Chart(Scale("threshold"), Scale("score", limits=_SHARES), [*series, chosen])


def threshold_costs(label: Thresholds, cost_fp: float, cost_fn: float) -> Chart:
    """From flagging no one, at a threshold of 1, to flagging everyone, at 0."""
    curve, shown = label.curve, _thinned(label)
    costs, positives = curve.costs(cost_fp, cost_fn), curve.flagged[-1] - curve.false_alarms[-1]
    x, y = np.r_[1, curve.thresholds[shown], 0], np.r_[cost_fn * positives, costs[shown], costs[-1]]
    limits = 0, 1.05 * y.max() or 1
    series = [
        Series(x, y, BLUE, name="cost"),
        Series([0, 1], [min(y[0], y[-1])] * 2, ORANGE, "dashed", "with no model"),
        Series([label.chosen] * 2, limits, INK, "dashed", "threshold"),
    ]
    return Chart(Scale("threshold"), Scale("cost of the mistakes", limits=limits), series)


def gains(label: Thresholds) -> Chart:
    curve, shown = label.curve, _thinned(label)
    flagged, found = np.r_[0, curve.flagged[shown] / curve.flagged[-1]], np.r_[0, curve.recall[shown]]
    series = [Series(flagged, found, BLUE, name="model"), Series([0, 1], [0, 1], GREY, "dashed", "at random")]
    return Chart(Scale("rows taken, likeliest first", "percent"), Scale("found", "percent", _SHARES), series)


def calibration(bins: Reliability) -> Chart:
    limits = 0, min(1.03, 1.15 * max(bins.said.max(), bins.seen.max()) or 1)
    series = [
        Series(bins.said, bins.seen, BLUE, "marked", "model"),
        Series(limits, limits, GREY, "dashed", "ideal"),
    ]
    return Chart(Scale("probability given", "percent", limits), Scale("came true", "percent", limits), series)


# Errors of a regression


def residuals(rows: Residuals) -> Chart:
    zero = Series([rows.predicted.min(), rows.predicted.max()], [0, 0], INK, "dashed")
    points = _scatter(rows.predicted, rows.actual - rows.predicted)
    return Chart(Scale(f"predicted {rows.target}"), Scale("actual − predicted"), [points, zero])


def actual_against_predicted(rows: Residuals) -> Chart:
    ends = [rows.predicted.min(), rows.predicted.max()]
    series = [_scatter(rows.predicted, rows.actual), Series(ends, ends, INK, "dashed")]
    return Chart(Scale(f"predicted {rows.target}"), Scale(f"actual {rows.target}"), series)


# Training and tuning


def cost_by_iteration(costs: Floats) -> Chart:
    # A diverging cost is drawn only as far as an axis can reach.
    iterations = np.flatnonzero(np.abs(costs) < 1e100)
    line = Series(
        iterations, costs[iterations], BLUE, "marked" if len(iterations) <= MOST_MARKERS else "line"
    )
    return Chart(Scale("iteration", "whole"), Scale("cost J", _kind(costs[iterations])), [line])


def learning_curve(curve: LearningCurve, metric: Metric) -> Chart:
    series = _train_and_validation(curve.sizes, curve.train, curve.val)
    return Chart(
        Scale("rows learned from", _kind(curve.sizes)), _scores(curve.train, curve.val, metric), series
    )


def validation_curve(curve: ValidationCurve) -> Chart:
    """The curve's values are in rising order."""
    values, train, val = np.asarray(curve.values), np.asarray(curve.train), np.asarray(curve.val)
    x, name = np.arange(len(values)), setting_name(curve.setting)
    if values.dtype.kind not in "iuf":
        along = Scale("", ticks=dict(enumerate(_wrapped(values.tolist()))))
    elif len(values) <= _MOST_TICKS or values[0] <= 0:
        # Few values, evenly spaced, read best. That also gives λ = 0 a place beside 0.001 and 10.
        ticks = _spread(len(values), _MOST_TICKS).tolist()
        along = Scale(name, ticks={at: tick_label(float(f"{values[at]:.3g}")) for at in ticks})
    else:
        x, along = values, Scale(name, _kind(values))
    series = _train_and_validation(x, train, val)
    if not along.label:  # Nothing lies between two choices, so no line joins them.
        series = [replace(each, style="dots") for each in series]
    if np.isfinite(val).any():
        best = val == (np.nanmax(val) if higher_is_better(curve.metric) else np.nanmin(val))
        series.append(Series(x[best], val[best], INK, "ring"))
    return Chart(along, _scores(train, val, curve.metric), series)


def _train_and_validation(x: Floats | Ints, train: Floats, val: Floats) -> list[Series]:
    return [Series(x, train, BLUE, "squares", "training"), Series(x, val, ORANGE, "marked", "validation")]


def _scores(train: Floats, val: Floats, metric: Metric) -> Scale:
    label = f"{metric_label(metric)} ({'higher' if higher_is_better(metric) else 'lower'} is better)"
    both = np.r_[train, val]
    if higher_is_better(metric) and np.isfinite(both).any():
        # A hundredth should not fill the plot.
        low, high = _padded(both, _LEAST_SPAN)
        return Scale(label, limits=(low, min(high, 1 + (high - low) / 20)))
    if _kind(val) == "linear":
        return Scale(label)
    # A training error of all but 0 would squeeze the rest into a line.
    lowest = np.clip(np.nanmin(both), val.min() / _WIDE_RANGE, val.min())
    return Scale(label, "log", (lowest / 1.3, np.nanmax(both) * 1.3))


def _padded(values: Floats, least_span: float = 0) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max(0.06 * (high - low), (least_span - (high - low)) / 2) or 1
    return low - margin, high + margin


def _kind(values: Floats | Ints) -> Literal["log", "linear"]:
    return "log" if len(values) and 0 < _WIDE_RANGE * np.min(values) < np.max(values) < np.inf else "linear"


def _scatter(x: Floats, y: Floats) -> Series:
    # The rows furthest out say most about a model's errors, so a sample keeps them.
    shown = np.union1d(sample(len(x), MOST_POINTS), [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    return Series(x[shown], y[shown], BLUE, "dots" if len(x) < 200 else "cloud")


def _thinned(label: Thresholds) -> Ints:
    """Evenly along the axis as well as among the rows, or a rare label's few high probabilities are lost."""
    thresholds = label.curve.thresholds
    along = np.searchsorted(-thresholds, np.linspace(-1, 0, MOST_POINTS // 2))
    return np.union1d(np.minimum(along, len(thresholds) - 1), _spread(len(thresholds), MOST_POINTS // 2))


def _spread(count: int, most: int) -> Ints:
    return np.arange(0, count, -(-count // most))


def _wrapped(names: Sequence[str]) -> list[str]:
    room = max(_LETTERS_ACROSS // len(names), 4)
    return [textwrap.fill(name.replace("_", " "), room, max_lines=2, placeholder="…") for name in names]
