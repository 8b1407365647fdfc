"""Why a row got its prediction: a baseline, and what each column adds to it.

The contributions are Shapley values. A walk starts at a made-up reference row and takes over the row's cells
one by one, and each column is credited with the change at its step. Many walks, in different orders and from
different reference rows, are averaged. A linear model needs none: it adds weight × (feature − its centre).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.messages import progress
from thetalab.data.columns.values import as_dates, is_categorical
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.explain.coefficients import is_plain_regression, linear_parts
from thetalab.explain.hybrid_rows import Mixer, column_scores, fold_parts, nanoseconds_per_row, sample_of
from thetalab.predictor import REFERENCE_ROWS, Predictor

_NANOSECONDS_A_ROW, _FEWEST_WALKS, _MOST_WALKS = 6.5e6, 4, 160
# With this many, every reference row starts a walk and its reverse.
_ENOUGH_WALKS = 2 * REFERENCE_ROWS
_QUICK_SHARE, _OVERTIME = 0.25, 1.25
_CELLS_AT_ONCE, _MOST_ROWS_AT_ONCE = 1_000_000, 1000
_SMALLEST_PROBABILITY = 1e-300


def reason_columns(predictor: Predictor, frame: pd.DataFrame) -> dict[str, Floats]:
    """`baseline` and `contribution_<column>`. With several targets, each name ends in its target."""
    if exposure := predictor.target.exposure:  # The reasons for the rate, times the row's exposure.
        rates, own = reason_columns(predictor.per_exposure, frame), exposure.of(frame)[:, 0]
        return {name: own * values for name, values in rates.items()}
    names = ["baseline", *(f"contribution_{column}" for column in predictor.columns)]
    targets = predictor.target.columns
    endings = [f"_{target}" for target in targets] if len(targets) > 1 else [""]
    step = int(np.clip(_CELLS_AT_ONCE // (len(names) * len(predictor.target.labels)), 1, _MOST_ROWS_AT_ONCE))
    frame, reference = frame[predictor.columns], reference_rows(predictor)
    blocks: list[Floats] = [np.empty((len(names), 0, len(endings)))]
    with progress("Finding reasons") as advance:
        for start in range(0, len(frame), step):
            rows = np.arange(start, min(start + step, len(frame)))
            blocks.append(_reasons(predictor, _followed_by(sample_of(frame, rows), reference), len(rows)))
            advance(start + step, len(frame))
    reasons = np.concatenate(blocks, axis=1)
    return {
        name + ending: reasons[term, :, at]
        for at, ending in enumerate(endings)
        for term, name in enumerate(names)
    }


def reference_rows(predictor: Predictor) -> pd.DataFrame:
    """A model without a profile has one such row, of medians and commonest categories."""
    if predictor.profile is None:
        return read_like(predictor.example_row(), predictor.formats, predictor.layout, ReadOptions()).frame
    columns: dict[str, Any] = {}
    for name, known in predictor.profile.columns.items():
        cells, storage = known.reference or [None] * REFERENCE_ROWS, predictor.formats[name].storage
        values = pd.Categorical(pd.array(cells, "str")) if storage == "text" else np.array(cells, float)
        columns[name] = as_dates(np.asarray(values)) if storage == "date" else values
    return pd.DataFrame(columns)


def _followed_by(frame: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat([frame, more], ignore_index=True)
    return joined.astype({name: "category" for name in frame if is_categorical(frame[name])})


def _reasons(predictor: Predictor, frame: pd.DataFrame, count: int) -> Floats:
    """(1 + columns, rows, targets), with the baseline first. The reference rows follow the `count` rows."""
    if (exact := _linear_reasons(predictor, frame, count)) is not None:
        return exact
    outputs = predictor.outputs(frame)
    classes = predictor.decide(outputs[:count]).argmax(axis=1) * (predictor.target.task == "multiclass")
    of_references = np.repeat(outputs[count:, None], count, axis=1)
    baseline = _scores(predictor, of_references, classes).mean(axis=0)
    contributions = _shapley_values(predictor, frame, classes)
    return _adding_up(baseline, contributions, _scores(predictor, outputs[None, :count], classes)[0])


def _linear_reasons(predictor: Predictor, frame: pd.DataFrame, count: int) -> Floats | None:
    """None unless what is to be explained is a sum of terms that each come from one column."""
    parts, task = linear_parts(predictor), predictor.target.task
    if not parts or task == "multiclass" or (task == "regression" and not is_plain_regression(parts[0][0])):
        return None
    reasons = np.zeros((1 + frame.shape[1], count, len(predictor.target.labels)))
    for member, model in parts:
        if (terms := column_scores(member, model.weights, frame)) is None:
            return None
        # Scaling has put the training rows' centre at 0, or else the reference rows stand in for it.
        centre = (not member.preprocessor.centre.any()) * terms[:, count:].mean(axis=1, keepdims=True)
        reasons[0] += member.weight * (model.intercept + centre.sum(axis=0))
        reasons[1:] += member.weight * (terms[:, :count] - centre)
    if predictor.bounds:
        return _adding_up(reasons[0], reasons[1:], predictor.bounds.apply(reasons.sum(axis=0), frame[:count]))
    return reasons


def _shapley_values(predictor: Predictor, frame: pd.DataFrame, classes: Ints) -> Floats:
    """With as many walks as the model's speed allows."""
    width = frame.shape[1]
    if (walks := _affordable_walks(predictor, width)) >= _ENOUGH_WALKS:
        return _walked([predictor], walks, frame, classes)
    parts = fold_parts(predictor)  # Each walk asks only one fold's models.
    walks, quick = _affordable_walks(parts[0], width), _quick_members(predictor)
    # A walk from every reference row is worth a little more time, since leaving some out errs most.
    if walks < _ENOUGH_WALKS and (rounds := int(_OVERTIME * walks) // REFERENCE_ROWS):
        return _walked(parts, rounds * REFERENCE_ROWS, frame, classes)
    if walks >= 2 * _ENOUGH_WALKS or quick is None:
        return _walked(parts, walks, frame, classes)
    # The quick members predict much as the blend does. Many walks of theirs show how a few have erred.
    few, quick_parts = walks // 2, fold_parts(quick)
    many = max(_affordable_walks(quick_parts[0], width) // 2, min(4 * walks, _ENOUGH_WALKS))
    error = _walked(quick_parts, few, frame, classes) - _walked(quick_parts, many, frame, classes)
    return _walked(parts, few, frame, classes) - error


def _quick_members(predictor: Predictor) -> Predictor | None:
    """The blend without its slow families, if it has any others."""
    names = dict.fromkeys(member.name for member in predictor.members)
    families = {
        name: predictor.only([each for each in predictor.members if each.name == name]) for name in names
    }
    most = _QUICK_SHARE * nanoseconds_per_row(predictor)
    quick = {name for name, family in families.items() if nanoseconds_per_row(family) < most}
    return predictor.only([each for each in predictor.members if each.name in quick]) if quick else None


def _walked(parts: Sequence[Predictor], walks: int, frame: pd.DataFrame, classes: Ints) -> Floats:
    """The parts take turns. Every row takes the same walks, so its reasons do not depend on other rows."""
    predictor, count, width = parts[0], len(classes), frame.shape[1]
    references = len(frame) - count
    # A walk and its reverse from one start are exact together wherever columns act at most in pairs.
    walks = int(np.clip(walks, _FEWEST_WALKS, _MOST_WALKS))
    walks -= walks % (2 * references if walks > 2 * references else 2)
    walks = references if references < walks < 2 * references else walks
    starts = count + (2 * np.arange(walks) + 1) * references // (2 * walks)

    # The reference rows' own contributions should average 0. They take the same walks, once for each class,
    # and what they do average is the error that comes from the choice of starts.
    distinct, class_of_row = np.unique(classes, return_inverse=True)
    rows = np.r_[np.arange(count), np.tile(count + np.arange(references), len(distinct))]
    classes = np.r_[classes, np.repeat(distinct, references)]
    mixers, random = [Mixer(part, frame) for part in parts[:walks]], np.random.default_rng(0)
    total, steps = np.zeros((width, len(rows), len(predictor.target.columns))), np.arange(width)
    for walk, start in enumerate(starts):
        steps = width - 1 - steps if walk % 2 else random.permutation(width)
        not_yet_own = steps >= np.arange(width + 1)[:, None]
        outputs = mixers[walk % len(mixers)].outputs(rows, np.full(len(rows), start), not_yet_own)
        total += np.diff(_scores(predictor, outputs, classes), axis=0)[steps]
    errors = total[:, count:].reshape(width, len(distinct), references, -1).mean(axis=2)
    return np.asarray((total[:, :count] - errors[:, class_of_row]) / walks)


def _affordable_walks(predictor: Predictor, width: int) -> int:
    return int(_NANOSECONDS_A_ROW / nanoseconds_per_row(predictor) / (width + 1))


def _scores(predictor: Predictor, outputs: Floats, classes: Ints) -> Floats:
    """What is explained, from outputs shaped (any, rows, outputs): the values, or log-odds."""
    if predictor.target.task == "regression":
        return outputs
    if predictor.target.task == "multiclass":
        is_chosen = classes[:, None] == np.arange(outputs.shape[2])
        chance, rest = ((outputs * mask).sum(axis=2, keepdims=True) for mask in (is_chosen, ~is_chosen))
    else:
        chance, rest = outputs, np.maximum(1 - outputs, np.finfo(float).epsneg)
    return np.asarray(np.log(chance + _SMALLEST_PROBABILITY) - np.log(rest + _SMALLEST_PROBABILITY))


def _adding_up(baseline: Floats, contributions: Floats, scores: Floats) -> Floats:
    """Share out what a floor or the use of single folds has left over, by the size of the contributions."""
    sizes = np.abs(contributions)
    sizes += ~sizes.any(axis=0)
    left_over = scores - baseline - contributions.sum(axis=0)
    return np.concatenate([baseline[None], contributions + left_over * sizes / sizes.sum(axis=0)])
