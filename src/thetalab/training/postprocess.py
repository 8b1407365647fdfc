"""What is learned from members' held-out answers: their weights, the calibration and the thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.evaluation.bootstrap import held_out_folds
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess.blend_weights import blend_weights
from thetalab.postprocess.bounds import Bounds
from thetalab.postprocess.calibration import Calibration
from thetalab.postprocess.thresholds import cross_fitted_decisions, tune
from thetalab.predictor.member import Member
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.parts import TRAIN

# A few weights and offsets are settled long before they have seen this many answers.
_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Combination:
    predictor: Predictor
    shares: Floats
    """The weight of each config's members together."""
    answers: Predictions
    """On the held-out rows, each with the weights, calibration and threshold that the other rows give."""


def combine(
    config: Config,
    dataset: Dataset,
    members: Sequence[Sequence[Member]],
    outputs: Sequence[Floats],
    rows: Ints,
    horizons: Floats | None,
) -> Combination:
    """`members` and their `outputs` on the held-out `rows` are by config: one, or several for a blend."""
    task, rule = dataset.target.task, config.evaluation
    Y, groups, weights = dataset.Y[rows], dataset.groups_of(rows), dataset.weights_of(rows)
    class_weights = _class_weights(config, dataset, rows)
    calibrated = task != "regression" and bool(
        rule.calibrate or config.members or rule.costs or class_weights is not None
    )
    known = np.union1d(dataset.rows(TRAIN), rows)
    everyone = tuple(member for own in members for member in own)
    bare = Predictor(dataset.layout, dataset.target, everyone)
    bare = replace(bare, bounds=Bounds.fit(dataset, known, bare.columns, config.training.floor))
    frame = dataset.frame[bare.columns].iloc[rows] if bare.bounds else dataset.frame.iloc[rows, :0]

    def learn(among: Mask) -> tuple[Floats, Predictor]:
        chosen = np.flatnonzero(among)[:: 1 + Y.size // _MOST_CELLS]
        counts = np.ones(len(chosen)) if weights is None else weights[chosen]
        shares = blend_weights(task, Y[chosen], [each[chosen] for each in outputs], counts)
        if not calibrated:
            return shares, bare
        calibration = Calibration.fit(
            task, Y[chosen], average(shares, outputs, chosen), counts, class_weights
        )
        return shares, replace(bare, calibration=calibration)

    shares, predictor = learn(np.ones(len(rows), bool))
    judged = whole = predictor.adjust(average(shares, outputs), frame)
    if calibrated or len(outputs) > 1:
        judged = np.empty_like(whole)
        for held in held_out_folds(len(rows), groups):
            shares_without, without = learn(~held)
            judged[held] = without.adjust(average(shares_without, outputs, held), frame[held])

    thresholds: Floats | None
    if task == "multiclass" and class_weights is not None and not rule.favour_rare:
        thresholds = 1 / class_weights[0]
        decisions = decide(task, judged, thresholds)
    else:
        thresholds = tune(task, Y, whole, rule, weights)
        decisions = cross_fitted_decisions(task, Y, judged, rule, groups=groups, weights=weights)
    kept = [
        replace(member, weight=float(share) / len(own))
        for share, own in zip(shares, members, strict=True)
        for member in own
        if share
    ]
    predictor = replace(predictor, members=tuple(kept), thresholds=thresholds)
    predictor = replace(
        predictor, bounds=Bounds.fit(dataset, known, predictor.columns, config.training.floor)
    )
    return Combination(
        predictor, shares, Predictions(task, rows, Y, judged, decisions, groups, weights, horizons)
    )


def average(shares: Floats, outputs: Sequence[Floats], rows: Ints | Mask | slice = slice(None)) -> Floats:
    first, *others = (share * each[rows] for share, each in zip(shares, outputs, strict=True) if share)
    total: Floats = sum(others, first)
    return total


def _class_weights(config: Config, dataset: Dataset, rows: Ints) -> Floats | None:
    """Those that the model was trained with, for each label and class. Calibration takes them out again."""
    given = getattr(config.model, "class_weight", None)
    if given is None:
        return None
    Y = dataset.Y[np.union1d(dataset.rows(TRAIN), rows)]
    counts = Y.sum(axis=0)[None] if dataset.target.task == "multiclass" else np.c_[(1 - Y).sum(0), Y.sum(0)]
    return 1 / np.maximum(counts, 1) if given == "balanced" else np.broadcast_to(given, counts.shape)


def horizons_of(dataset: Dataset, splits: Sequence[tuple[Ints, Ints]]) -> Floats | None:
    if (times := dataset.times) is None:
        return None
    return np.concatenate([times[held] - times[train].max() for train, held in splits])
