"""The models whose Shapley values need no sampling: linear and additive ones, and shallow trees.

That holds only where the explained score is a multiple of the model's own, and no feature joins two columns.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.explain.hybrid_rows import column_scores, feature_owners, joins_columns
from thetalab.explain.tree_reasons import TreePaths
from thetalab.models import BoundedModel, TreesModel, as_linear
from thetalab.models.additive.tables import AdditiveModel
from thetalab.predictor import Predictor


class Exact(NamedTuple):
    contributions: Callable[[pd.DataFrame, int], Floats]
    """(rows, columns, outputs) for so many first rows of a frame. The reference rows are the rest."""
    nanoseconds: float = 0
    """About what a row costs."""


def exact_reasons(part: Predictor, columns: pd.DataFrame) -> Exact | None:
    """For frames with the columns of this one."""
    (member, *others), slopes = part.members, _slopes(part)
    if others or slopes is None or joins_columns(member) or isinstance(member.model, BoundedModel):
        return None
    model, owners = member.model, feature_owners(member, columns)
    if linear := as_linear(model):

        def of_linear(frame: pd.DataFrame, count: int) -> Floats:
            terms = column_scores(member, linear.weights * slopes, frame)
            assert terms is not None
            return np.asarray(terms[:, :count] - terms[:, count:].mean(axis=1, keepdims=True)).swapaxes(0, 1)

        return Exact(of_linear)
    if isinstance(model, AdditiveModel):

        def of_tables(frame: pd.DataFrame, count: int) -> Floats:
            X = np.asarray(member.preprocessor.transform(frame))
            features, values = model.contributions(X[:count], X[count:])
            total = np.zeros((frame.shape[1], count, len(slopes)))
            np.add.at(total, owners[features], values * slopes)
            return total.swapaxes(0, 1)

        return Exact(of_tables)
    if isinstance(model, TreesModel) and (paths := TreePaths.of(model, owners)):

        def of_trees(frame: pd.DataFrame, count: int) -> Floats:
            X = np.asarray(member.preprocessor.transform(frame))
            return np.asarray(paths.contributions(X[:count], X[count:], frame.shape[1]) * slopes)

        return Exact(of_trees, paths.nanoseconds)
    return None


def _slopes(part: Predictor) -> Floats | None:
    """What the first member's scores are multiplied by, if that and an offset give the explained score."""
    member, ones = part.members[0], np.ones(len(part.target.labels))
    output = member.model.output
    if member.target_scale or part.bounds or part.target.task == "multiclass":
        return None
    if part.target.task == "regression":
        return ones * (output.balance or 1) if output.loss == "squared" else None
    return (part.calibration.slopes if part.calibration else ones) if output.loss == "logistic" else None
