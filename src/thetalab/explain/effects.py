"""How the prediction changes along a column (its partial dependence), and a sentence on the direction."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import quoted
from thetalab.data.columns.values import (
    ColumnValues,
    as_numbers,
    cell_text,
    commonest,
    is_categorical,
    positions_among,
    value_text,
)
from thetalab.data.dataset import Dataset
from thetalab.explain.coefficients import output_name
from thetalab.explain.hybrid_rows import (
    Mixer,
    cells_of,
    fold_parts,
    followed_by,
    nanoseconds_per_row,
    sample_of,
)
from thetalab.predictor.explanation import Effect, Importance
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.parts import TRAIN, VAL
from thetalab.resampling.weighted import draw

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
    frame, parts = dataset.frame[predictor.columns], fold_parts(predictor)
    learned = dataset.rows(TRAIN, VAL)
    drawn = draw(learned, _ROWS_FOR_THE_POINTS, dataset.weights_of(learned))
    known = frame.iloc[drawn]
    points = {name: _points(known[name]) for name in list(moved_with)[:_MOST_EFFECTS]}
    points = {name: values for name, values in points.items() if len(values) > 1}
    if not points:
        return []
    affordable = _NANOSECONDS / nanoseconds_per_row(parts[0]) / (len(points) * _POINTS)
    sample = draw(learned, int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)), dataset.weights_of(learned))
    donors = _donors(known, points, moved_with)
    patterns = np.array([frame.columns.isin([name, *moved_with[name]]) for name in points])
    total = np.zeros((len(points), _POINTS, dataset.Y.shape[1]))
    for part, places in zip(
        parts[: len(sample)], np.array_split(np.arange(len(sample)), len(parts)), strict=False
    ):
        own = sample[places]
        mixer = Mixer(part, followed_by(sample_of(frame, own), donors))
        given, rows = np.divmod(np.arange(_POINTS * len(own)), len(own))
        neighbours = places[rows] % _NEIGHBOURS
        outputs = mixer.outputs(rows, len(own) + given * _NEIGHBOURS + neighbours, patterns)
        total += outputs.reshape(len(points), _POINTS, len(own), -1).sum(axis=2)
    scales = dataset.Y[drawn].std(axis=0) if dataset.target.task == "regression" else np.ones(1)
    return [
        _effect(name, moved_with[name], values, curves[: len(values)] / len(sample), dataset, scales)
        for (name, values), curves in zip(points.items(), total, strict=True)
    ]


def _donors(
    known: pd.DataFrame, points: Mapping[str, list[Any]], moved_with: Mapping[str, list[str]]
) -> dict[str, list[Any]]:
    """Made-up rows, by column. The first few have each column's first point, and so on."""
    cells: dict[str, list[Any]] = {}
    for name, values in points.items():
        cells[name] = [value for value in values for _ in range(_NEIGHBOURS)]
        if moved_with[name]:
            nearest = np.concatenate([_nearest_rows(known[name], value) for value in values])
            cells |= cells_of(known[moved_with[name]].iloc[nearest])
    count = _POINTS * _NEIGHBOURS
    return {name: [*cells.get(name, []), *[None] * count][:count] for name in known.columns}


def _nearest_rows(column: ColumnValues, value: Any) -> Ints:
    """Those that hold the value, or else the nearest fiftieth of the rows. If they are few, they repeat."""
    if is_categorical(column):
        return np.resize(np.flatnonzero(positions_among(column, [value]) == 0), _NEIGHBOURS)
    distances = np.abs(as_numbers(column) - value)
    count = max(np.count_nonzero(distances == 0), min(_NEIGHBOURS, math.ceil(column.count() / 50)))
    return np.resize(np.argsort(distances, kind="stable")[:count], _NEIGHBOURS)


def _points(column: ColumnValues) -> list[Any]:
    if is_categorical(column):
        return commonest(column, _POINTS)
    numbers = as_numbers(column.dropna())
    if len(values := np.unique(numbers)) > _POINTS:
        shares = np.linspace(0.025, 0.975, _POINTS)
        # Where one value fills nearly all rows, the other values get the points.
        common = np.unique(np.quantile(numbers, shares, method="nearest"))
        values = (
            common
            if len(common) > 2
            else np.union1d(common, np.quantile(values, shares[1:-1], method="nearest"))
        )
    return list(values.tolist())


def _effect(
    name: str, moved_with: list[str], values: list[Any], curves: Floats, dataset: Dataset, scales: Floats
) -> Effect:
    """The output that changes most comes first."""
    order = np.argsort(-np.ptp(curves, axis=0) / np.where(scales > 0, scales, 1), kind="stable")[
        :_MOST_CURVES
    ]
    target, storage = dataset.target, dataset.formats[name].storage
    label, curve = target.labels[order[0]], curves[:, order[0]]
    if target.task == "regression":
        subject, heights = f"the prediction of {label}", list(map(value_text, curve))
    else:
        subject, heights = (
            f"the probability of {output_name(target, label)}",
            [f"{each:.1%}" for each in curve],
        )
    along = f", with {quoted(moved_with, 3)} moving along" if moved_with else ""
    kind: Literal["number", "date", "category"]
    if storage == "text":
        kind, top, bottom = "category", curve.argmax(), curve.argmin()
        sentence = (
            f"By {name}{along}, {subject} is highest for {quoted([values[top]])} ({heights[top]}) "
            f"and lowest for {quoted([values[bottom]])} ({heights[bottom]})."
        )
    else:
        kind, places = (
            "date" if storage == "date" else "number",
            [cell_text(storage, each) for each in values],
        )
        values = (
            places
            if storage == "date"
            else [24 * (each % 1) for each in values]
            if storage == "time"
            else values
        )
        sentence = (
            f"As {name} goes from {places[0]} to {places[-1]}{along}, "
            f"{subject} {_course(curve, places, heights)}."
        )
    return Effect(name, kind, values, {target.labels[at]: curves[:, at].tolist() for at in order}, sentence)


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
