"""An additive model as the tables that it is: a row's entries and the intercept add up to its score."""

from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.wording import quoted
from thetalab.explain.shape_sides import Side, Sides
from thetalab.models import BoundedModel, unbounded
from thetalab.models.additive.tables import AdditiveModel, Curve
from thetalab.objectives import find_loss
from thetalab.postprocess import LogScale, RankScale
from thetalab.predictor import Predictor


@dataclass(frozen=True)
class Link:
    """The way from a sum of entries to a prediction. Its arrays have a value for each output."""

    name: Literal["identity", "log", "logit", "softmax"]
    intercept: Floats
    shift: Floats
    """Under the log link, what is taken from e to the score."""
    least: Floats
    most: Floats
    """A number is then kept within these two."""
    exposure: str | None
    """The column that it is multiplied by, last of all."""


@dataclass(frozen=True)
class Shape:
    """The table of one column, or of a pair."""

    sides: tuple[Side, ...]
    scores: Floats
    """A dimension for each side, and the last for the outputs."""
    shares: Floats | None = None
    """Each level's share of the training rows, where the model knows it."""

    @property
    def name(self) -> str:
        return " × ".join(side.name for side in self.sides)


@dataclass(frozen=True)
class Shapes:
    outputs: tuple[str, ...]
    """The targets, labels or classes. Of two classes, only the positive one has a score."""
    link: Link
    curves: list[Shape]
    pairs: list[Shape]
    """Both lists have the strongest first."""

    def frames(self) -> dict[str, pd.DataFrame]:
        """The intercept and each table by name, with a row for each entry and a column for each output."""
        frames = {"intercept": pd.DataFrame([self.link.intercept], columns=list(self.outputs))}
        for shape in (*self.curves, *self.pairs):
            labels, names = [side.labels for side in shape.sides], [side.name for side in shape.sides]
            levels = pd.MultiIndex.from_product(labels, names=names)
            name = shape.name
            while name in frames:  # A column of numbers that act as codes has two tables.
                name += " (2)"
            index = levels if len(names) > 1 else levels.get_level_values(0)
            frames[name] = pd.DataFrame(shape.scores.reshape(len(index), -1), index, list(self.outputs))
        return frames

    def plain(self) -> State:
        """As JSON's own types, in which a limit that is not there is null."""
        link = {key: _plain(value) for key, value in vars(self.link).items()}
        terms = [
            {
                "name": shape.name,
                "sides": [asdict(side) | {"columns": list(side.columns)} for side in shape.sides],
                "scores": shape.scores.tolist(),
                "shares": _plain(shape.shares),
            }
            for shape in (*self.curves, *self.pairs)
        ]
        return {"outputs": list(self.outputs), "link": link.pop("name"), **link, "terms": terms}

    def recipe(self) -> str:
        """How to get a prediction from the tables, in words."""
        link, alone = self.link, len(self.outputs) == 1

        def each(values: Floats) -> str:
            pairs = zip(self.outputs, values, strict=True)
            return ", ".join(
                f"{value:.6g}" + f" for {quoted([name])}" * (not alone)
                for name, value in pairs
                if np.isfinite(value)
            ).replace("-", "−")

        whose = quoted(self.outputs) if alone else "a label"
        then = {
            "identity": "The prediction is that sum",
            "log": "The prediction is exp(that sum)" + f", less {each(link.shift)}" * bool(link.shift.any()),
            "logit": f"That sum z is the log-odds of {whose}, whose probability is 1 / (1 + exp(−z))",
            "softmax": "Each class has such a sum, and its probability is in proportion to exp(that sum)",
        }[link.name]
        limits = [
            f"{word} {each(own)}"
            for word, own in (("at least", link.least), ("at most", link.most))
            if each(own)
        ]
        then += f", but {' and '.join(limits)}" * bool(limits)
        then += f", and then times {quoted([link.exposure])}" if link.exposure else ""
        return f"Start at {each(link.intercept)}, and add the row's entry from each table. {then}."


class _Additive(NamedTuple):
    model: AdditiveModel
    slopes: Floats
    """What calibration and balancing multiply its scores by."""
    link: Link


def additive_shapes(predictor: Predictor) -> Shapes | None:
    """None unless it is one additive model. An average of several models' predictions is no sum of tables."""
    if not (found := _additive(predictor)):
        return None
    model, slopes, link = found
    sides = Sides(predictor.members[0].preprocessor, [curve.axis for curve in model.curves])
    by_table: dict[str | int, list[int]] = {}
    for at in sorted(range(len(model.curves)), key=lambda at: -_variance(model.curves[at])):
        by_table.setdefault(categories.column if (categories := sides.categories[at]) else at, []).append(at)
    curves, pairs = [], []
    for axes in by_table.values():
        side, entries = sides.side(axes)
        scores = np.sum([model.curves[at].scores[own] for at, own in zip(axes, entries, strict=True)], axis=0)
        curve = model.curves[axes[0]]
        # A category that counts by its effect had another entry in each fold of the training rows.
        is_known = side.kind != "category" or curve.axis.stretches == len(axes) == 1
        curves.append(Shape((side,), slopes * scores, _shares(side, curve, entries[0]) if is_known else None))
    for pair in model.pairs:
        (first, rows), (second, columns) = (
            sides.side([at], own) for at, own in zip(pair.curves, pair.groups, strict=True)
        )
        pairs.append(Shape((first, second), slopes * pair.scores[rows.T, columns]))
    return Shapes(predictor.target.labels, link, curves, pairs)


def additive_reasons(predictor: Predictor, frame: pd.DataFrame) -> Floats | None:
    """(rows, 1 + columns, outputs): the intercept, and each column's Shapley value among the training rows.

    That is its own entry and its part of each of its pairs, before any floor. None unless the model's sum is
    itself the number or the log-odds that is to be explained, and each table's side is of one column.
    """
    if not (found := _additive(predictor)) or found.link.name not in ("identity", "logit"):
        return None
    preprocessor, places = predictor.members[0].preprocessor, {name: at for at, name in enumerate(frame, 1)}
    sources = [preprocessor.features[curve.axis.feature].columns for curve in found.model.curves]
    if any(len(columns) > 1 for columns in sources):
        return None
    reasons = np.zeros((1 + len(places), len(frame), len(found.slopes)))
    reasons[0] = found.link.intercept
    values = found.model.contributions(np.asarray(preprocessor.transform(frame)))[1]
    for (column,), own in zip(sources, values, strict=True):
        reasons[places[column]] += found.slopes * own
    return reasons.swapaxes(0, 1)


def _additive(predictor: Predictor) -> _Additive | None:
    """With everything that follows the model folded into its scores."""
    member, task = predictor.members[0], predictor.target.task
    model, scale, output = unbounded(member.model), member.target_scale, member.model.output
    if (
        len(predictor.members) > 1
        or not isinstance(model, AdditiveModel)
        or output.one_vs_all
        or isinstance(scale, RankScale)
    ):
        return None
    ones = np.ones_like(model.intercept)
    slopes, offsets, shift, least, ceiling = ones, 0 * ones, 0 * ones, -np.inf * ones, np.inf * ones
    is_log = bool(scale) or find_loss(output.loss).log_link
    if calibration := predictor.calibration:
        slopes, offsets = ones * calibration.slopes, calibration.offsets_by_output(task)
    elif not is_log:
        slopes = ones * (output.balance or 1)
    else:
        offsets = np.log(ones * (output.balance or 1))
        if isinstance(member.model, BoundedModel):
            ceiling = member.model.ceiling
        if isinstance(scale, LogScale):
            offsets, shift, ceiling = np.log(scale.factor), scale.shift, np.minimum(ceiling, scale.ceiling)
    if predictor.bounds:
        least = np.array([-np.inf if each is None else each for each in predictor.bounds.least])
    exposure = predictor.target.exposure
    link = Link(
        "softmax"
        if task == "multiclass"
        else "logit"
        if task != "regression"
        else "log"
        if is_log
        else "identity",
        slopes * model.intercept + offsets,
        shift,
        least,
        np.exp(ceiling + offsets) - shift,
        exposure.column if exposure else None,
    )
    return _Additive(model, slopes, link)


def _shares(side: Side, curve: Curve, entries: Ints) -> Floats:
    """Where levels have one entry, as a missing value and the median may, its rows count for the first."""
    levels = np.delete(np.arange(len(entries)), [-2] * (side.kind == "category"))
    shares, firsts = np.zeros(len(entries)), levels[np.unique(entries[levels], return_index=True)[1]]
    shares[firsts] = curve.shares[entries[firsts]]
    return shares


def _variance(curve: Curve) -> float:
    return float((curve.shares @ curve.scores**2).sum())


def _plain(value: object) -> object:
    if not isinstance(value, np.ndarray):
        return value
    return [each if np.isfinite(each) else None for each in value.tolist()]
