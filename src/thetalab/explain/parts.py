"""A model's score as a weighted sum of parts, whose Shapley values then add up to its own.

Numbers are averaged, so each config's folds are a set of parts, with walks of their own whose errors cancel
the others'. For classes, or under a floor, a fold's members stay together. The mean of the folds' scores is
then only near the model's score, and the remainder is a part of its own.
"""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.explain.exact_reasons import Exact, exact_reasons
from thetalab.explain.hybrid_rows import Mixer, fold_parts
from thetalab.explain.references import explained_scores
from thetalab.explain.settling import SETTLED_ERROR
from thetalab.explain.walks import Part
from thetalab.models import as_linear
from thetalab.predictor import Predictor
from thetalab.resampling import draw

_MIXES = 200


def taken_apart(
    predictor: Predictor, references: pd.DataFrame
) -> tuple[list[tuple[float, Exact]], list[tuple[float, list[Part]]]]:
    """With their weights, the parts that are solved exactly, and the sets of folds that must be sampled."""
    exact, sampled = [], []
    for weight, folds in _fold_sets(predictor, references):
        solved = [each for fold in folds if (each := exact_reasons(fold, references))]
        if len(solved) == len(folds):
            exact += [(weight / len(folds), each) for each in solved]
            continue
        parts = []
        for fold in folds:
            controls = _controls(fold, references)
            exact += [(weight / len(folds) * slope, each) for slope, _, each in controls]
            parts.append(Part(fold, [(slope, member) for slope, member, _ in controls]))
        sampled.append((weight, parts))
    return exact, sampled


class Remainder(NamedTuple):
    """The model's score less the mean of its folds' scores."""

    part: Part
    is_slight: bool
    """Whether it varies among the reference rows by less than the error that settled reasons may have."""


def remainder(predictor: Predictor, references: pd.DataFrame) -> Remainder | None:
    folds = fold_parts(predictor)
    if len(folds) == 1 or _is_average(predictor, references):
        return None
    own, *others = (
        explained_scores(predictor.target.task, each.outputs(references)) for each in (predictor, *folds)
    )
    is_slight = (own - np.mean(others, axis=0)).var(axis=0).sum() <= SETTLED_ERROR**2 * own.var(axis=0).sum()
    return Remainder(Part(predictor, [(1 / len(folds), each) for each in folds]), bool(is_slight))


def _is_average(predictor: Predictor, references: pd.DataFrame) -> bool:
    """Whether the score is a weighted mean of the members' scores."""
    plain = replace(predictor, bounds=None)
    has_floor = predictor.bounds and (predictor.outputs(references) != plain.outputs(references)).any()
    return predictor.target.task == "regression" and not has_floor


def _fold_sets(predictor: Predictor, references: pd.DataFrame) -> list[tuple[float, list[Predictor]]]:
    if not _is_average(predictor, references):
        return [(1, fold_parts(predictor))]
    plain = replace(predictor, bounds=None)
    configs = iter(np.cumsum([not each.fold for each in plain.members]))  # Each begins with its fold 0.
    sets = [list(own) for _, own in groupby(plain.members, key=lambda _: next(configs))]
    return [(sum(each.weight for each in own), [plain.only([each]) for each in own]) for own in sets]


def _controls(fold: Predictor, references: pd.DataFrame) -> list[tuple[float, Predictor, Exact]]:
    """The members that can be solved exactly, each with the multiple of it that best follows the blend.

    Only interactions leave an error in sampling, so it is those that are matched. A linear member has none.
    """
    alone = (replace(fold.only([each]), bounds=None) for each in fold.members if not as_linear(each.model))
    found = [(each, exact) for each in alone if (exact := exact_reasons(each, references))]
    if not found:
        return []
    own = np.column_stack([_interactions(each, references) for each, _ in found])
    slopes = np.linalg.lstsq(own, _interactions(fold, references))[0].clip(0, 1)
    return [(float(slope), *each) for slope, each in zip(slopes, found, strict=True)]


def _interactions(model: Predictor, references: pd.DataFrame) -> Floats:
    """How the sum of two reference rows' scores changes when they swap some of their cells."""
    mixer, task, count = Mixer(model, references), model.target.task, len(references)
    rows, others = (draw(np.arange(_MIXES), _MIXES, seed=seed) % count for seed in (0, 1))
    swapped = np.random.default_rng(0).random((_MIXES, references.shape[1])) < 0.5
    mixed = explained_scores(task, mixer.outputs(rows, others, np.array([swapped, ~swapped])))
    plain = explained_scores(task, mixer.unmixed(np.arange(count)))
    return np.ravel(mixed.sum(axis=0) - plain[rows] - plain[others])
