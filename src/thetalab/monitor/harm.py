"""What drift costs: the model's predictions on the new rows, against those with the drift undone."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Task
from thetalab.data.columns.values import ColumnValues, as_dates, as_numbers, positions_among
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions
from thetalab.monitor.column_drift import ColumnDrift
from thetalab.monitor.new_rows import NewRows
from thetalab.monitor.score_check import Money, Scoring, promised_part
from thetalab.predictor import Predictor, Profile
from thetalab.resampling import draw

_MOST_ROWS, _SIMULATED_TARGETS = 5000, 200_000


@dataclass(frozen=True)
class Harm:
    """What the drift of some columns costs, if it is a fault in the data."""

    task: Task
    columns: list[str]
    rescaled: bool
    """Whether each differs by a factor, so that its former values are known. Otherwise they are guessed."""
    measured: bool
    """Whether the scores are on real targets. Otherwise they are what the model itself expects."""
    rows: int
    change: float
    """The share of decisions that differ, or for numbers the root mean square of the difference."""
    metric: Metric
    score: float
    score_undone: float
    money: Money | None = None
    money_undone: Money | None = None


def harms(predictor: Predictor, rows: NewRows, columns: list[ColumnDrift], scored: Scoring) -> list[Harm]:
    """Of the columns that differ by a factor, and then of the others. A text's drift cannot be undone."""
    factors = {each.name: each.factor for each in columns if each.factor}
    others = [each for each in columns if each.drifted and each.before.kind != "text" and not each.factor]

    def in_former_units(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**{name: frame[name] / factor for name, factor in factors.items()})

    sample = rows.frame.iloc[draw(np.arange(len(rows.frame)), _MOST_ROWS, rows.weights)]
    found = []
    if factors and scored.card and scored.frame is not None:
        now = scored.card.predictions
        undone = _with_outputs(predictor, now, predictor.outputs(in_former_units(scored.frame)))
        found.append(_harm(predictor, now, undone, list(factors), rescaled=True))
    elif factors:
        found.append(_expected(predictor, sample, in_former_units(sample), list(factors), rescaled=True))
    if others:
        sample, random = in_former_units(sample), np.random.default_rng(0)
        guessed = sample.assign(**{each.name: _as_before(sample[each.name], each, random) for each in others})
        found.append(_expected(predictor, sample, guessed, [each.name for each in others], rescaled=False))
    return [each if each.measured else replace(each, rows=len(rows.frame)) for each in found]


def _with_outputs(predictor: Predictor, rows: Predictions, outputs: Floats) -> Predictions:
    return replace(rows, outputs=outputs, decisions=predictor.decide(outputs))


def _harm(
    predictor: Predictor, now: Predictions, undone: Predictions, columns: list[str], rescaled: bool
) -> Harm:
    if now.task == "regression":
        change = replace(now, Y=undone.outputs).score("rmse")
    else:
        change = float(np.average((now.decisions != undone.decisions).any(axis=1), weights=now.weights))
    metric, costs = predictor.summary[promised_part(predictor)]["metric"], predictor.summary.get("costs")
    money = [Money.of(costs, Profile.outcomes_of(each)) for each in (now, undone)] if costs else []
    scores = now.score(metric), undone.score(metric)
    return Harm(now.task, columns, rescaled, True, len(now.Y), change, metric, *scores, *money)


def _expected(
    predictor: Predictor, frame: pd.DataFrame, undone: pd.DataFrame, columns: list[str], rescaled: bool
) -> Harm:
    """Without targets, the predictions on the `undone` rows stand in for the truth."""
    task, now, truth = predictor.target.task, predictor.outputs(frame), predictor.outputs(undone)
    if task == "regression":
        change = float(np.sqrt(np.square(now - truth).mean(axis=0)).mean())
        usual = predictor.summary[promised_part(predictor)]["scores"]["rmse"]
        return Harm(
            task, columns, rescaled, False, len(now), change, "rmse", math.hypot(usual, change), usual
        )
    rows, random = (
        np.tile(np.arange(len(now)), math.ceil(_SIMULATED_TARGETS / now.size)),
        np.random.default_rng(0),
    )
    now, truth = now[rows], truth[rows]
    if task == "multiclass":
        Y = random.multinomial(1, truth / truth.sum(axis=1, keepdims=True)) * 1.0
    else:
        Y = (random.random(truth.shape) < truth) * 1.0
    simulated = Predictions(task, rows, Y, now, predictor.decide(now))
    found = _harm(predictor, simulated, _with_outputs(predictor, simulated, truth), columns, rescaled)
    return replace(found, measured=False)


def _as_before(column: ColumnValues, drift: ColumnDrift, random: np.random.Generator) -> ColumnValues:
    """The column with the shares that it had in training, by as small a change as can be."""
    before, after = drift.before, drift.after
    if before.kind == "category":
        # The last two are the rare categories, which have no name to go back to, and missing values.
        old, new = (np.array([*each.counts, each.missing]) / each.rows for each in (before, after))
        places, lacking = positions_among(column, before.bins), np.maximum(old - new, 0)
        changed = random.random(len(column)) * new[places] > old[places]
        cells = column.to_numpy(object, copy=True)
        names = np.array([*before.bins, None, None], object)
        cells[changed] = random.choice(names, changed.sum(), p=lacking / lacking.sum())
        return pd.Series(pd.Categorical(pd.array(cells, "str")), column.index)
    known = np.sort([cell for cell in before.reference or () if cell is not None])
    if not len(known):
        return column
    numbers = as_numbers(column).copy()
    missing = np.isnan(numbers)
    if drift.values_moved:
        ranks = np.lexsort([random.random(len(numbers)), numbers]).argsort()[~missing]
        numbers[~missing] = known[((ranks + 0.5) / len(ranks) * len(known)).astype(int)]
    if drift.missing_moved:
        lost = missing & (
            random.random(len(numbers)) * after.missing / after.rows > before.missing / before.rows
        )
        numbers[lost] = random.choice(known, lost.sum())
    return pd.Series(as_dates(numbers) if column.dtype.kind == "M" else numbers, column.index)
