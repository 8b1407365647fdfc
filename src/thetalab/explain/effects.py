"""How the prediction changes along a column (its partial dependence), and a sentence on the direction."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.wording import quoted
from thetalab.data.columns.values import ColumnValues, as_numbers, cell_text, is_categorical, value_text
from thetalab.data.dataset import Dataset
from thetalab.explain.coefficients import output_name
from thetalab.explain.hybrid_rows import Mixer, even_order, fold_parts, sample_of
from thetalab.explain.work import nanoseconds_per_row
from thetalab.predictor import Effect, Importance, Predictor
from thetalab.resampling import TRAIN, VAL, draw

_MOST_EFFECTS, _POINTS, _MOST_CURVES = 6, 13, 4
# At each point, correlated columns take their values from this many rows that lie near it.
_NEIGHBOURS = 16
# A curve starts on few rows, which double until it is settled. Each class needs rows of its own.
_FIRST_ROWS, _FIRST_ROWS_PER_OUTPUT, _ENOUGH_ROWS, _MOST_ROWS = 30, 5, 450, 3000
_FIRST_NANOSECONDS, _MOST_FIRST_PREDICTIONS = 5e6, 30_000
# It is settled when its standard error is this share of its height, or of the target's deviation.
_ERROR_IN_HEIGHTS, _ERROR_IN_DEVIATIONS = 0.025, 0.015
# A curve that goes back by less than this share of its height is said to go one way.
_WIGGLE = 0.15


class _Share(NamedTuple):
    """One fold's models, and the rows that they predict. In the mixer, the points' rows follow these."""

    mixer: Mixer
    by_prediction: Ints

    @classmethod
    def of(cls, part: Predictor, cells: pd.DataFrame, count: int) -> "_Share":
        mixer = Mixer(part, sample_of(cells, np.arange(len(cells))))
        outputs = mixer.unmixed(np.arange(count))
        return cls(mixer, np.lexsort([outputs.max(axis=1), outputs.argmax(axis=1)]))

    def outputs(self, turns: slice, donors: Ints, pattern: Mask) -> Floats:
        """(points, rows, outputs), where `donors` has a row for each point."""
        count = len(self.by_prediction)
        places = np.sort(even_order(count)[turns])
        rows, given = self.by_prediction[places], donors[:, np.arange(count)[turns] % donors.shape[1]]
        outputs = self.mixer.outputs(np.tile(rows, len(donors)), count + given.ravel(), pattern[None])
        return outputs.reshape(len(donors), len(rows), -1)


def measure_effects(predictor: Predictor, dataset: Dataset, leading: Sequence[Importance]) -> list[Effect]:
    """Of the first of these columns. A group of correlated columns moves as one, and has one effect."""
    per = f" per unit of {exposure.column}" if (exposure := dataset.target.exposure) else ""
    predictor, dataset = predictor.per_exposure, dataset.per_exposure
    frame, learned = dataset.frame[predictor.columns], dataset.rows(TRAIN, VAL)
    sample = draw(learned, _MOST_ROWS, dataset.weights_of(learned))
    parts = fold_parts(predictor)[: len(sample)]
    fewest = max(_FIRST_ROWS, _FIRST_ROWS_PER_OUTPUT * dataset.Y.shape[1])
    most_categories = max(_POINTS, _MOST_FIRST_PREDICTIONS // fewest)
    points: dict[str, Ints] = {}
    donors = dict.fromkeys(frame.columns, sample[:1])
    moved_with = {each.column: each.shuffled_with for each in leading[:_MOST_EFFECTS]}
    for name, others in moved_with.items():
        if is_categorical(frame[name]):
            near = learned[_category_points(frame[name].iloc[learned], most_categories)]
        else:
            near = sample[_number_points(frame[name].iloc[sample])]
        if len(near) > 1:
            points[name] = near = near if others else near[:, :1]
            donors |= dict.fromkeys(others, near.ravel()) | {name: near[:, 0].repeat(near.shape[1])}
    if not points:
        return []
    donors = {name: np.resize(own, max(map(len, donors.values()))) for name, own in donors.items()}
    shares = []
    for part, own in zip(parts, np.array_split(sample, len(parts)), strict=True):
        cells = pd.DataFrame({name: frame[name].array[np.r_[own, donors[name]]] for name in donors})
        shares.append(_Share.of(part, cells, len(own)))
    deviations = dataset.Y[sample].std(axis=0)
    affordable, effects = _FIRST_NANOSECONDS / nanoseconds_per_row(parts[0]), []
    for name, near in points.items():
        first = math.ceil(max(fewest, affordable / len(near)) / len(shares))
        pattern = frame.columns.isin([name, *moved_with[name]])
        kept, curves, order = _curves(shares, near.shape, pattern, first, deviations, dataset)
        values = frame[name].iloc[learned].nunique() if is_categorical(frame[name]) else 0
        among = f", among its {len(near):,} commonest values" if values > len(near) else ""
        shown = {dataset.target.labels[at]: curves[:, at] for at in order}
        effects.append(_effect(frame[name].iloc[near[kept, 0]], moved_with[name], shown, dataset, among, per))
    return effects


def _category_points(column: ColumnValues, most: int) -> Ints:
    """For each category, the commonest first, some rows that hold it. If they are few, they repeat."""
    codes, shuffled = column.cat.codes.to_numpy(), draw(np.arange(len(column)), len(column))
    rows = shuffled[np.argsort(codes[shuffled], kind="stable")][(codes < 0).sum() :]
    _, starts, counts = np.unique(codes[rows], return_index=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:most, None]
    return np.asarray(rows[starts[common] + np.arange(_NEIGHBOURS) % counts[common]])


def _number_points(column: ColumnValues) -> Ints:
    """For each point of the curve, the rows that hold its value, or else the nearest fiftieth of the rows.

    The first of them has the value itself. If they are few, they repeat.
    """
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


def _curves(
    shares: list[_Share],
    shape: tuple[int, ...],
    pattern: Mask,
    first: int,
    deviations: Floats,
    dataset: Dataset,
) -> tuple[Ints, Floats, Ints]:
    """The points to show, the mean outputs at them, and the outputs that change most.

    While there are too many points, each round drops those that are neither high, low nor common.
    """
    donors, kept = np.arange(math.prod(shape)).reshape(shape), np.arange(shape[0])
    units = np.where(deviations > 0, deviations, 1) if dataset.target.task == "regression" else 1
    total, rows, available = np.zeros((len(kept), len(deviations))), 0, len(shares[-1].by_prediction)
    start, end, is_last = 0, first, False
    while not is_last:
        turns = slice(start, end if end < available else None)
        found = np.concatenate([share.outputs(turns, donors[kept], pattern) for share in shares], axis=1)
        total, rows = total + found.sum(axis=1), rows + found.shape[1]
        heights = np.ptp(total, axis=0) / rows
        order = np.argsort(-heights / units, kind="stable")[:_MOST_CURVES]
        # Neighbours have like predictions, so their differences show the error that an even spread leaves.
        squares = np.square(np.diff(found[:, :, order[0]])).sum(axis=1).max() / max(1, found.shape[1] - 1)
        allowed = max(_ERROR_IN_HEIGHTS * heights[order[0]], _ERROR_IN_DEVIATIONS * deviations[order[0]])
        is_settled = squares / 2 / rows <= allowed**2 and len(kept) <= _POINTS
        is_last = is_settled or end >= available or (rows >= _ENOUGH_ROWS and end >= 4 * first)
        ranks = total[:, order].argsort(axis=0).argsort(axis=0)
        from_an_end = np.minimum(ranks, len(kept) - 1 - ranks) * np.arange(1, len(order) + 1)
        interest = np.minimum((from_an_end + np.arange(len(order))).min(axis=1), kept + 0.5)
        count = _POINTS if is_last else max(_POINTS, len(kept) // 3)
        best = np.sort(np.argsort(interest, kind="stable")[:count])
        kept, total, start, end = kept[best], total[best], end, 2 * end
    return kept, total / rows, order


def _effect(
    cells: ColumnValues, others: list[str], curves: dict[str, Floats], dataset: Dataset, among: str, per: str
) -> Effect:
    """`cells` holds the points. The sentence is about the first curve."""
    name, target = str(cells.name), dataset.target
    by_label = {label: curve.tolist() for label, curve in curves.items()}
    (label, curve), storage = next(iter(curves.items())), dataset.formats[name].storage
    subject, heights = f"the prediction of {label}{per}", list(map(value_text, curve))
    if target.task != "regression":
        subject, heights = f"the probability of {output_name(target, label)}", [f"{p:.1%}" for p in curve]
    subject = f"with {quoted(others, 3)} moving along, {subject}" if others else subject
    if storage == "text":
        names = cells.astype(str).tolist()
        top, bottom = (f"{quoted([names[at]])} ({heights[at]})" for at in (curve.argmax(), curve.argmin()))
        sentence = f"By {name}, {subject} is highest for {top} and lowest for {bottom}{among}."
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
