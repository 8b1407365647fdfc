"""Charts of what a model has learned: each column's effect, and the whole of a model of one or two."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.wording import number
from thetalab.config.sections import PenaltyOptions
from thetalab.data.dataset import Dataset
from thetalab.data.target import Target
from thetalab.evaluation.tallies import by_class
from thetalab.models import LinearObjective, PenaltySpec
from thetalab.objectives import Examples, find_loss
from thetalab.predictor import Effect, Predictor
from thetalab.predictor.trust import archives_in
from thetalab.report.plots.charts import (
    Bar,
    Chart,
    Scale,
    Series,
    Surface,
    class_colours,
    padded,
    steps,
    with_rows,
)
from thetalab.resampling import TRAIN, sample
from thetalab.training import Result

_STEPS = 100
_SURFACE_STEPS, _SURFACE_ROWS = 37, 5000


def colours_of(target: Target, effects: Sequence[Effect]) -> dict[str, str]:
    """The one colour that each class or label has in every plot. Of two classes, the positive one is blue."""
    names = (target.classes or target.labels)[:: -1 if target.task == "binary" else 1]
    return class_colours(names, (name for each in effects for name in each.curves))


def effect_charts(target: Target, effects: Sequence[Effect]) -> list[Chart]:
    colours = {} if target.task == "regression" else colours_of(target, effects)
    charts = [effect_chart(each, effects, colours) for each in effects]
    per_unit = f" per unit of {target.exposure.column}" if target.exposure else ""
    return [replace(each, y=replace(each.y, label=each.y.label + per_unit)) for each in charts]


def effect_chart(effect: Effect, every_effect: Sequence[Effect], colours: Mapping[str, str]) -> Chart:
    """All effects share a scale, so that a weak one looks weak. Only classes and labels have `colours`."""
    first, curve = next(iter(effect.curves.items()))
    name = f"probability of {first}" if colours else f"predicted {first}"
    if effect.kind == "category":
        text, low, high = "{:.1%}".format if colours else number, min(0, *curve), max(0, *curve)
        ranked = sorted(zip(curve, effect.values, strict=True), key=lambda each: -each[0])
        bars = [
            Bar(str(category), text(value), (value - low) / (high - low or 1), colour=colours.get(first, ""))
            for value, category in ranked
        ]
        return Chart(effect.column, effect.sentence, y=Scale(name), bars=bars)
    (x, along), curves = _along(effect), [each.curves for each in every_effect]
    if not colours:  # Targets have units of their own, so only the one that the sentence is about is drawn.
        height = Scale(name, limits=padded(np.hstack([each.get(first, []) for each in curves])))
        return Chart(effect.column, effect.sentence, along, height, [Series(x, curve, "blue", "marked")])
    highest, alone = max(max(map(max, each.values())) for each in curves), len(effect.curves) == 1
    height = Scale(name if alone else "probability", "percent", (0.0, min(1.02, 1.08 * highest or 1)))
    series = [
        Series(x, own, colours[each], "marked", "" if alone else each) for each, own in effect.curves.items()
    ]
    return Chart(effect.column, effect.sentence, along, height, series)


def whole_model(predictor: Predictor, dataset: Dataset) -> Iterator[Chart]:
    """Over the training rows without missing values, if the model reads one or two columns, both numeric."""
    if not all(each.trusted for each in archives_in(predictor.members)):  # `dvc pull` may have brought it.
        return
    per_unit = f" per unit of {exposure.column}" if (exposure := predictor.target.exposure) else ""
    predictor, dataset = predictor.per_exposure, dataset.per_exposure
    formats, target, rows = predictor.formats, predictor.target, dataset.rows(TRAIN)
    if len(formats) > 2 or any(each.storage != "number" for each in formats.values()):
        return
    points = dataset.frame[list(formats)].iloc[rows]
    whole = points.notna().all(axis=1).to_numpy()
    points, Y = points[whole], dataset.Y[rows[whole]]
    if len(points) and len(formats) == 1 == Y.shape[1]:
        yield _fitted_curve(predictor, points.to_numpy()[:, 0], Y[:, 0], per_unit)
    elif len(points) and len(formats) == 2 and target.task in ("binary", "multiclass"):
        yield decision_boundary(predictor, points.to_numpy(), Y)


def _fitted_curve(predictor: Predictor, x: Floats, y: Floats, per_unit: str) -> Chart:
    (feature,), target, along = predictor.columns, predictor.target, np.linspace(x.min(), x.max(), 3 * _STEPS)
    line = predictor.outputs(pd.DataFrame({feature: along}))[:, 0]
    label = target.labels[0] if target.task == "regression" else f"{target.columns[0]} is {target.labels[0]}"
    # A polynomial may shoot off between the rows; the rows keep most of the picture.
    low, high = padded(y)
    limits = np.clip(padded(np.r_[y, line]), 1.5 * low - high / 2, 1.5 * high - low / 2)
    scales = Scale(feature), Scale(label + per_unit, limits=tuple(limits))
    caption = "The points are rows, and the line is the model."
    return with_rows(Chart("Fitted curve", caption, *scales, [Series(along, line, "orange")]), x, y)


def decision_boundary(predictor: Predictor, points: Floats, Y: Floats) -> Chart:
    """Of a classifier that reads two numbers, which `points` holds for each row."""
    names, target = predictor.columns, predictor.target
    x, y = (np.linspace(*padded(values), _STEPS) for values in points.T)
    mesh = pd.DataFrame(dict(zip(names, map(np.ravel, np.meshgrid(x, y)), strict=True)))
    decided = by_class(target.task, predictor.decide(predictor.outputs(mesh))).argmax(axis=1)
    colours = colours_of(target, predictor.explanation.effects if predictor.explanation else [])
    in_order = [colours[name] for name in target.classes]
    shading = Surface("classes", x, y, decided.reshape(_STEPS, _STEPS), in_order)
    caption = "The points are rows, and the shading is the predicted class."
    chart = Chart("Decision boundary", caption, Scale(names[0]), Scale(names[1]), surface=shading)
    classes = dict(zip(target.classes, by_class(target.task, Y).T, strict=True))
    return with_rows(chart, points[:, 0], points[:, 1], classes, in_order)


def cost_surface(result: Result, predictor: Predictor, dataset: Dataset) -> Iterator[Chart]:
    """J over the intercept and the slope of a straight line, around the path that training took."""
    path, (member, *others) = result.evidence.path, predictor.members
    if path is None or others or result.search or member.target_scale or result.config.get("model.loss"):
        return
    rows, dataset = dataset.rows(TRAIN), dataset.per_exposure
    X, Y = member.preprocessor.transform(dataset.frame.iloc[rows]), dataset.Y[rows]
    reach = 1.3 * np.where(np.ptp(path, axis=0) > 0, np.ptp(path, axis=0), 1.0)
    intercepts, slopes = np.linspace(path[-1] - reach, path[-1] + reach, _SURFACE_STEPS).T
    # A row's weight counts as that many rows, as it does in training.
    weights, spec = dataset.weights_of(rows), PenaltyOptions(**result.config.settings["regularization"])
    mean = 1.0 if weights is None else float(weights.mean())
    examples = Examples(X, Y, None if weights is None else weights[:, None] / mean)
    penalty = PenaltySpec(spec.name, spec.strength / mean, spec.l1_ratio).build()
    some = examples.take(sample(len(rows), _SURFACE_ROWS))
    objective = LinearObjective(examples, find_loss("squared"), penalty)
    J = np.array([[objective.evaluate(np.array([b, w]), some)[0] for b in intercepts] for w in slopes])
    bowl, scales = Surface("bowl", intercepts, slopes, J), (Scale("intercept θ₀"), Scale("slope θ₁"))
    caption = "The cost J of every pair of weights, on the scaled feature."
    yield Chart("Cost surface", caption, *scales, surface=bowl)
    x, y = path.T
    ends = Series(x[0], y[0], "ink", "dots"), Series(x[-1], y[-1], "orange", "ring", marker="*")
    contours = bowl._replace(style="contours")
    caption = "The surface from above: each ring is one value of J. Training went from the dot to the star."
    yield Chart("The path of descent", caption, *scales, [steps(x, y, "orange"), *ends], contours)


def _along(effect: Effect) -> tuple[Floats, Scale]:
    """The places of a column's numbers or dates."""
    if effect.kind == "number":
        x = np.array(effect.values, float)
        return x, Scale(effect.column, "linear" if (x % 1).any() else "whole")
    seconds = np.array(effect.values, "datetime64[s]").astype(float)
    named = (len(seconds) // 8, -1 - len(seconds) // 8)
    return seconds, Scale(effect.column, ticks={seconds[at]: str(effect.values[at])[:16] for at in named})
