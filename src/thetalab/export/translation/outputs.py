"""A whole predictor: the members' average, the steps after it, and the decision."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError
from thetalab.evaluation.decisions import DEFAULT_THRESHOLD
from thetalab.export.arrays import Array, Program
from thetalab.export.translation.functions import sigmoid, softmax
from thetalab.export.translation.hypotheses import predict
from thetalab.export.translation.inputs import Inputs
from thetalab.export.translation.preprocessing import matrix
from thetalab.postprocess import Bounds, Calibration
from thetalab.postprocess.target_scales import LogScale, RankScale
from thetalab.predictor import Predictor


class Results(NamedTuple):
    decisions: Array
    """For each target, its value, or the place of its class among the target's classes."""
    probabilities: Array
    """In the order of `predict`'s columns. A regression has none."""


def translate(predictor: Predictor, program: Program) -> Results:
    inputs, task, weighted = Inputs(program, predictor), predictor.target.task, []
    for member in predictor.members:
        outputs = predict(member.model, matrix(member.preprocessor, inputs))
        weighted.append(
            (back(member.target_scale, outputs) if member.target_scale else outputs) * member.weight
        )
    outputs = _adjusted(predictor, program.join(weighted).total(weighted[0].width), inputs)
    if task == "regression":
        return Results(outputs, outputs[:0])
    if task == "multiclass":
        ratios = outputs if predictor.thresholds is None else outputs / predictor.thresholds
        from_the_end = (ratios >= ratios.largest()).as_number() * np.arange(outputs.width, 0, -1)
        return Results(outputs.width - from_the_end.largest(), outputs)  # The first of equal classes wins.
    chosen = outputs >= (DEFAULT_THRESHOLD if predictor.thresholds is None else predictor.thresholds)
    return Results(chosen.as_number(), program.join([1 - outputs, outputs]) if task == "binary" else outputs)


@singledispatch
def back(scale: object, outputs: Array) -> Array:
    """In the target's own units."""
    raise UserError(f"A model with a {type(scale).__name__} cannot be exported.")


@back.register
def _from_logarithms(scale: LogScale, logs: Array) -> Array:
    return logs.at_most(scale.ceiling).exp() * scale.factor - scale.shift


@back.register
def _from_ranks(scale: RankScale, ranks: Array) -> Array:
    return softmax(ranks * scale.slopes + scale.offsets)


def _adjusted(predictor: Predictor, average: Array, inputs: Inputs) -> Array:
    if predictor.calibration:
        return _calibrated(predictor.calibration, predictor.target.task, average)
    rates = _floored(predictor.bounds, average, inputs) if predictor.bounds else average
    if not (exposure := predictor.target.exposure):
        return rates
    values, present = inputs.numbers([exposure.column])
    inputs.program.faults[f"The exposure {exposure.column!r} is missing or negative."] = ~present | (
        values < 0
    )
    return rates * values


def _calibrated(calibration: Calibration, task: Task, P: Array) -> Array:
    Z = P.at_least(1e-12).apply(np.log)
    if task != "multiclass":
        Z -= (1 - P).at_least(1e-12).apply(np.log)
    return (softmax if task == "multiclass" else sigmoid)(
        Z * calibration.slopes + calibration.offsets_by_output(task)
    )


def _floored(bounds: Bounds, outputs: Array, inputs: Inputs) -> Array:
    columns = []
    for at, (least, until) in enumerate(zip(bounds.least, bounds.until, strict=True)):
        floored = outputs[at].at_least(-np.inf if least is None else least)
        if until:
            column, end = until
            if inputs.predictor.formats[column].storage == "number":
                times, present = inputs.numbers([column])
            else:
                (times, *_, present), end = inputs.moment(column), end / 86_400
            floored = (present & (times > end)).choose(outputs[at], floored)
        columns.append(floored)
    return inputs.program.join(columns)
