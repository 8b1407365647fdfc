"""Charts of what a model has learned: each column's effect, and the whole of a model of one or two."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.wording import number
from thetalab.config.sections import PenaltyOptions
from thetalab.data.dataset import Dataset
from thetalab.evaluation.tallies import by_class
from thetalab.models.linear import LinearObjective
from thetalab.models.specs import PenaltySpec
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import find_loss
from thetalab.predictor.explanation import Effect
from thetalab.predictor.predictor import Predictor
from thetalab.report.plots.charts import (
    BLUE,
    CLASS_COLOURS,
    INK,
    MOST_POINTS,
    ORANGE,
    Bar,
    Chart,
    Scale,
    Series,
    Surface,
    padded,
    sampled,
    scatter,
    steps,
)
from thetalab.resampling.parts import TRAIN
from thetalab.resampling.splitter import sample
from thetalab.training.result import Result

_STEPS = 100
_SURFACE_STEPS, _SURFACE_ROWS = 37, 5000
_CLASS_MARKERS = "o^sDvPX"
_FEWEST_OF_A_CLASS = 20


def effect_chart(effect: Effect, every_effect: Sequence[Effect], classes: Sequence[str]) -> Chart:
    """All effects share a scale, so that a weak one looks weak."""
    first, curve = next(iter(effect.curves.items()))
    if effect.kind == "category":
        text, low, high = "{:.1%}".format if classes else number, min(0, *curve), max(0, *curve)
        ranked = sorted(zip(curve, effect.values, strict=True), key=lambda each: -each[0])
        bars = [Bar(str(name), text(value), (value - low) / (high - low or 1)) for value, name in ranked]
        return Chart(effect.column, effect.sentence, bars=bars)
    x, along = _along(effect)
    series = [Series(x, curve, BLUE, "marked")]
    if not classes:  # Targets have units of their own, so only the one that the sentence is about is drawn.
        limits = padded(np.concatenate([each.curves.get(first, []) for each in every_effect]))
        return Chart(
            effect.column, effect.sentence, along, Scale(f"predicted {first}", limits=limits), series
        )
    highest = max(max(curve) for each in every_effect for curve in each.curves.values())
    label, limits = f"probability of {first}", (0, min(1.02, 1.08 * highest or 1))
    if len(effect.curves) > 1:  # A class keeps its colour from plot to plot, if there are colours enough.
        order = classes if len(classes) <= len(CLASS_COLOURS) else effect.curves
        label, colours = "probability", dict(zip(order, CLASS_COLOURS, strict=False))
        series = [Series(x, curve, colours[name], "marked", name) for name, curve in effect.curves.items()]
    return Chart(effect.column, effect.sentence, along, Scale(label, "percent", limits), series)


def whole_model(predictor: Predictor, dataset: Dataset) -> Iterator[Chart]:
    """Over the training rows without missing values, if the model reads one or two columns, both numeric."""
    formats, target, rows = predictor.formats, predictor.target, dataset.rows(TRAIN)
    if len(formats) > 2 or any(each.storage != "number" for each in formats.values()):
        return
    points = dataset.frame[list(formats)].iloc[rows]
    whole = points.notna().all(axis=1).to_numpy()
    points, Y = points[whole], dataset.Y[rows[whole]]
    if len(points) and len(formats) == 1 == Y.shape[1]:
        yield _fitted_curve(predictor, points.to_numpy()[:, 0], Y[:, 0])
    elif len(points) and len(formats) == 2 and target.task in ("binary", "multiclass"):
        yield decision_boundary(predictor, points.to_numpy(), Y)


def _fitted_curve(predictor: Predictor, x: Floats, y: Floats) -> Chart:
    (feature,), target, along = predictor.columns, predictor.target, np.linspace(x.min(), x.max(), 3 * _STEPS)
    line = predictor.outputs(pd.DataFrame({feature: along}))[:, 0]
    label = target.labels[0] if target.task == "regression" else f"{target.columns[0]} is {target.labels[0]}"
    # A polynomial may shoot off between the rows; the rows keep most of the picture.
    low, high = padded(y)
    limits = np.clip(padded(np.r_[y, line]), 1.5 * low - high / 2, 1.5 * high - low / 2)
    scales = Scale(feature), Scale(label, limits=tuple(limits))
    caption = "The points are rows, and the line is the model."
    return scatter("Fitted curve", caption, scales, x, y, Series(along, line, ORANGE))


def decision_boundary(predictor: Predictor, points: Floats, Y: Floats) -> Chart:
    """Of a classifier that reads two numbers, which `points` holds for each row."""
    names, classes = predictor.columns, predictor.target.classes
    x, y = (np.linspace(*padded(values), _STEPS) for values in points.T)
    mesh = pd.DataFrame(dict(zip(names, map(np.ravel, np.meshgrid(x, y)), strict=True)))
    decided, actual = (
        by_class(predictor.target.task, marks).argmax(axis=1)
        for marks in (predictor.decide(predictor.outputs(mesh)), Y)
    )
    series = []
    for at, (name, colour, marker) in enumerate(zip(classes, cycle(CLASS_COLOURS), cycle(_CLASS_MARKERS))):
        own = points[actual == at]
        own = own[sample(len(own), max(round(MOST_POINTS * len(own) / len(points)), _FEWEST_OF_A_CLASS))]
        series.append(
            Series(own[:, 0], own[:, 1], colour, "dots", name * (len(classes) <= len(CLASS_COLOURS)), marker)
        )
    caption = f"The points are rows, and the shading is the predicted class.{sampled(len(points))}"
    scales = Scale(names[0], limits=(x[0], x[-1])), Scale(names[1], limits=(y[0], y[-1]))
    shading = Surface("classes", x, y, decided.reshape(_STEPS, _STEPS))
    return Chart("Decision boundary", caption, *scales, series, shading)


def cost_surface(result: Result, predictor: Predictor, dataset: Dataset) -> Iterator[Chart]:
    """J over the intercept and the slope of a straight line, around the path that training took."""
    path, (member, *others) = result.evidence.path, predictor.members
    if path is None or others or result.search or member.target_scale or result.config.get("model.loss"):
        return
    rows = dataset.rows(TRAIN)
    X, Y = member.preprocessor.transform(dataset.frame.iloc[rows]), dataset.Y[rows]
    reach = np.where(np.ptp(path, axis=0) > 0, np.ptp(path, axis=0), 1.0)
    intercepts, slopes = (
        np.linspace(end - 1.3 * far, end + 1.3 * far, _SURFACE_STEPS)
        for end, far in zip(path[-1], reach, strict=True)
    )
    # A row's weight counts as that many rows, as it does in training.
    weights, spec = dataset.weights_of(rows), PenaltyOptions(**result.config.settings["regularization"])
    mean = 1.0 if weights is None else float(weights.mean())
    examples = Examples(X, Y, None if weights is None else weights[:, None] / mean)
    penalty = PenaltySpec(spec.name, spec.strength / mean, spec.l1_ratio).build()
    some = examples.take(sample(len(rows), _SURFACE_ROWS))
    objective = LinearObjective(examples, find_loss("squared"), penalty)
    J = np.array([[objective.evaluate(np.array([b, w]), some)[0] for b in intercepts] for w in slopes])
    bowl, x, y = Surface("bowl", intercepts, slopes, J), path[:, 0], path[:, 1]
    scales = (
        Scale("intercept θ₀", limits=tuple(intercepts[[0, -1]])),
        Scale("slope θ₁", limits=tuple(slopes[[0, -1]])),
    )
    yield Chart(
        "Cost surface", "The cost of every pair of weights, on the scaled feature.", *scales, [], bowl
    )
    series = [
        steps(x, y, ORANGE),
        Series(x[0], y[0], INK, "dots"),
        Series(x[-1], y[-1], ORANGE, "ring", marker="*"),
    ]
    caption = "The surface from above: each ring is one cost. Training went from the dot to the star."
    yield Chart("The path of descent", caption, *scales, series, bowl._replace(style="contours"))


def _along(effect: Effect) -> tuple[Floats, Scale]:
    """The places of a column's numbers or dates."""
    if effect.kind == "number":
        x = np.array(effect.values, float)
        return x, Scale(effect.column, "linear" if (x % 1).any() else "whole")
    seconds = np.array(effect.values, "datetime64[s]").astype(float)
    named = (len(seconds) // 8, -1 - len(seconds) // 8)
    return seconds, Scale(effect.column, ticks={seconds[at]: str(effect.values[at])[:16] for at in named})
