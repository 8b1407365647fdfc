"""Charts of training and tuning: the cost by iteration, and learning and validation curves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.evaluation.options import Metric, higher_is_better, metric_label
from thetalab.models import Evidence
from thetalab.report.content.parts import ValidationCurve
from thetalab.report.content.words import setting_name
from thetalab.report.plots.charts import Chart, Scale, Series, padded, spread, steps, tick_label

_MOST_TICKS = 7
# Values that span more than this factor get a logarithmic axis.
_WIDE_RANGE = 30


def cost_by_iteration(evidence: Evidence, caveat: str = "") -> Iterator[Chart]:
    """A solution in closed form is a single step, which is worth drawing only if it went wrong."""
    costs, held_out = evidence.cost_history, evidence.held_out_history
    if len(costs) < (2 if evidence.status == "diverged" else 3):
        return
    # A diverging cost is drawn only as far as an axis can reach.
    drawn = np.flatnonzero(np.abs(costs) < 1e100)
    series = [steps(drawn, costs[drawn], "blue")]
    if held_out is not None and len(held_out) == len(costs):
        judging = replace(steps(drawn, held_out[drawn], "orange"), name="rows held out to judge when to stop")
        series = [replace(series[0], name="rows learned from"), judging]
    reading = "A fit that has converged levels off."
    if evidence.status == "stopped_early":
        reading = (
            "It can go on falling on the rows that are learned from, so other rows decided when to stop."
        )
    scales = Scale("iteration", "whole"), Scale("cost J", _kind(costs[drawn]))
    caption = f"J is the loss that training lowers. {reading} {caveat}"
    yield Chart("Training loss by iteration", caption, *scales, series)


def learning_curve(curve: LearningCurve, metric: Metric, caveat: str) -> Chart:
    caption = (
        "A gap that is still closing calls for more rows. Curves that meet at a poor score call for a "
        f"richer model. {caveat}"
    )
    scales = Scale("rows learned from", _kind(curve.sizes)), _scores(curve.train, curve.val, metric)
    return Chart("Learning curve", caption, *scales, _both(curve.sizes, curve.train, curve.val))


def validation_curve(curve: ValidationCurve) -> Chart:
    """The curve's values are in rising order."""
    values, train, val = np.asarray(curve.values), np.asarray(curve.train), np.asarray(curve.val)
    x, name = np.arange(len(values)), setting_name(curve.setting)
    if values.dtype.kind not in "iuf":
        along = Scale("", ticks={at: each.replace("_", " ") for at, each in enumerate(values)})
    elif len(values) <= _MOST_TICKS or values[0] <= 0:
        # Few values, evenly spaced, read best. That also gives λ = 0 a place beside 0.001 and 10.
        ticks = spread(len(values), _MOST_TICKS).tolist()
        along = Scale(name, ticks={at: tick_label(values[at], 3) for at in ticks})
    else:
        x, along = values, Scale(name, _kind(values))
    series = _both(x, train, val)
    if not along.label:  # Nothing lies between two choices, so no line joins them.
        series = [replace(each, style="dots") for each in series]
    if np.isfinite(val).any():
        best = val == (np.nanmax(val) if higher_is_better(curve.metric) else np.nanmin(val))
        series.append(Series(x[best], val[best], "ink", "ring"))
    caption = f"A ring marks the best validation score. The other settings are those of {curve.held_at}."
    return Chart(f"Validation curve: {name}", caption, along, _scores(train, val, curve.metric), series)


def _both(x: Floats | Ints, train: Floats, val: Floats) -> list[Series]:
    return [Series(x, train, "blue", "squares", "training"), Series(x, val, "orange", "marked", "validation")]


def _scores(train: Floats, val: Floats, metric: Metric) -> Scale:
    label = f"{metric_label(metric)} ({'higher' if higher_is_better(metric) else 'lower'} is better)"
    both = np.r_[train, val]
    if higher_is_better(metric) and np.isfinite(both).any():
        # A hundredth should not fill the plot.
        low, high = padded(both, least_span=0.05)
        return Scale(label, limits=(low, min(high, 1 + (high - low) / 20)))
    if _kind(val) == "linear":
        return Scale(label)
    # A training error of all but 0 would squeeze the rest into a line.
    lowest = np.clip(np.nanmin(both), val.min() / _WIDE_RANGE, val.min())
    return Scale(label, "log", (lowest / 1.3, np.nanmax(both) * 1.3))


def _kind(values: Floats | Ints) -> Literal["log", "linear"]:
    return "log" if len(values) and 0 < _WIDE_RANGE * np.min(values) < np.max(values) < np.inf else "linear"
