"""How the prediction changes along a column (its partial dependence), and a sentence on the direction."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import quoted
from thetalab.data.columns.values import ColumnValues, as_numbers, cell_text, is_categorical, value_text
from thetalab.data.dataset import Dataset
from thetalab.explain.coefficients import output_name
from thetalab.explain.hybrid_rows import Mixer, fold_parts, nanoseconds_per_row, sample_of
from thetalab.predictor import Effect, Importance, Predictor
from thetalab.resampling import TRAIN, VAL, draw

_MOST_EFFECTS, _POINTS, _MOST_CURVES = 6, 13, 4
# At each point, correlated columns take their values from this many of the nearest rows.
_NEIGHBOURS = 16
_NANOSECONDS, _FEWEST_ROWS, _MOST_ROWS, _ROWS_FOR_THE_POINTS = 1.5e8, 20, 400, 5000
# A curve that goes back by less than this share of its height is said to go one way.
_WIGGLE = 0.15


def measure_effects(predictor: Predictor, dataset: Dataset, leading: Sequence[Importance]) -> list[Effect]:
    """Of the first of these columns. A group of correlated columns moves as one, and has one effect."""
    followers = {name for each in leading for name in each.shuffled_with}
    moved_with = {each.column: each.shuffled_with for each in leading if each.column not in followers}
    frame, parts, learned = dataset.frame[predictor.columns], fold_parts(predictor), dataset.rows(TRAIN, VAL)
    known = draw(learned, _ROWS_FOR_THE_POINTS, dataset.weights_of(learned))
    points = {name: known[_points(frame[name].iloc[known])] for name in list(moved_with)[:_MOST_EFFECTS]}
    if not (points := {name: near for name, near in points.items() if len(near) > 1}):
        return []
    donors = dict.fromkeys(frame.columns, np.resize(known[:1], _POINTS * _NEIGHBOURS))
    for name, near in points.items():
        donors |= dict.fromkeys(moved_with[name], np.resize(near, _POINTS * _NEIGHBOURS))
        donors[name] = np.resize(near[:, 0], _POINTS).repeat(_NEIGHBOURS)
    patterns = np.array([frame.columns.isin([name, *moved_with[name]]) for name in points])
    affordable = _NANOSECONDS / nanoseconds_per_row(parts[0]) / (len(points) * _POINTS)
    sample = draw(learned, int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)), dataset.weights_of(learned))
    total = np.zeros((len(points), _POINTS, dataset.Y.shape[1]))
    shares = np.array_split(np.arange(len(sample)), min(len(parts), len(sample)))
    for part, own in zip(parts, shares, strict=False):
        cells = pd.DataFrame({name: frame[name].array[np.r_[sample[own], donors[name]]] for name in donors})
        point, rows = np.divmod(np.arange(_POINTS * len(own)), len(own))
        mixer = Mixer(part, sample_of(cells, np.arange(len(cells))))
        outputs = mixer.outputs(rows, len(own) + point * _NEIGHBOURS + own[rows] % _NEIGHBOURS, patterns)
        total += outputs.reshape(len(points), _POINTS, len(own), -1).sum(axis=2) / len(sample)
    scales = dataset.Y[known].std(axis=0) if dataset.target.task == "regression" else np.ones(1)
    return [
        _effect(frame[name].iloc[near[:, 0]], moved_with[name], curves[: len(near)], dataset, scales)
        for (name, near), curves in zip(points.items(), total, strict=True)
    ]


def _points(column: ColumnValues) -> Ints:
    """For each point of the curve, the rows that hold its value, or else the nearest fiftieth of the rows.

    The first of them has the value itself. If they are few, they repeat.
    """
    if is_categorical(column):
        numbers, least = as_numbers(column.cat.codes.where(column.notna())), 1
        values = pd.Series(numbers).value_counts().index.to_numpy(float)[:_POINTS]
    else:
        numbers, least = as_numbers(column), min(_NEIGHBOURS, math.ceil(column.count() / 50))
        values, shares = np.unique(as_numbers(column.dropna())), np.linspace(0.025, 0.975, _POINTS)
    if len(values) > _POINTS:
        # Where one value fills nearly all rows, the other values get the points.
        common = np.unique(np.nanquantile(numbers, shares, method="nearest"))
        others = np.quantile(values, shares[1:-1], method="nearest")
        values = common if len(common) > 2 else np.union1d(common, others)
    distances = np.abs(numbers - values[:, None])
    nearest = [np.argsort(own, kind="stable")[: max(least, (own == 0).sum())] for own in distances]
    return np.array([np.resize(rows, _NEIGHBOURS) for rows in nearest], int).reshape(-1, _NEIGHBOURS)


def _effect(cells: ColumnValues, others: list[str], curves: Floats, dataset: Dataset, sds: Floats) -> Effect:
    """`cells` holds the points. The output that changes most, in its standard deviations, comes first."""
    name, target = str(cells.name), dataset.target
    order = np.argsort(-np.ptp(curves, axis=0) / np.where(sds > 0, sds, 1), kind="stable")
    by_label = {target.labels[at]: curves[:, at].tolist() for at in order[:_MOST_CURVES]}
    label, curve, storage = target.labels[order[0]], curves[:, order[0]], dataset.formats[name].storage
    subject, heights = f"the prediction of {label}", list(map(value_text, curve))
    if target.task != "regression":
        subject, heights = f"the probability of {output_name(target, label)}", [f"{p:.1%}" for p in curve]
    subject = f"with {quoted(others, 3)} moving along, {subject}" if others else subject
    if storage == "text":
        names = cells.astype(str).tolist()
        top, bottom = (f"{quoted([names[at]])} ({heights[at]})" for at in (curve.argmax(), curve.argmin()))
        sentence = f"By {name}, {subject} is highest for {top} and lowest for {bottom}."
        return Effect(name, "category", names, by_label, sentence)
    numbers = as_numbers(cells)
    places = [cell_text(storage, each) for each in numbers]
    course = _course(curve, places, heights)
    sentence = f"As {name} goes from {places[0]} to {places[-1]}, {subject} {course}."
    if storage == "date":
        return Effect(name, "date", places, by_label, sentence)
    values = 24 * (numbers % 1) if storage == "time" else numbers
    return Effect(name, "number", values.tolist(), by_label, sentence)


def _course(curve: Floats, places: list[str], heights: list[str]) -> str:
    if len(set(heights)) == 1:
        return f"stays near {heights[0]} on average"

    def climbs(stretch: Floats) -> bool:
        return bool((np.maximum.accumulate(stretch) - stretch).max() <= _WIGGLE * np.ptp(curve))

    ways = [(curve, "rises", "falls"), (-curve, "falls", "rises")]
    for way, verb, _ in ways:
        if climbs(way):
            return f"{verb} from {heights[0]} to {heights[-1]}"
    for way, verb, opposite in ways:
        turn = int(way.argmax())
        if climbs(way[: turn + 1]) and climbs(-way[turn:]):
            at_first = f"{verb} from {heights[0]} to {heights[turn]} at {places[turn]}"
            return f"{at_first}, and then {opposite} to {heights[-1]}"
    return f"goes up and down between {heights[curve.argmin()]} and {heights[curve.argmax()]}"
