"""What a prediction costs, in rough nanoseconds. Budgets by the clock would make results vary."""

import numpy as np

from thetalab.base.codec import encode
from thetalab.explain.hybrid_rows import joins_columns
from thetalab.models import BoundedModel, ForestModel, Model, TreesModel, as_linear
from thetalab.models.additive.tables import AdditiveModel
from thetalab.predictor import Member, Predictor

_PER_FEATURE, _PER_PREPROCESSED_FEATURE, _PER_OUTPUT = 3, 20, 30
_PER_WEIGHT, _PER_LANDMARK, _PER_TABLE = 0.08, 2.5, 25
# Shallow trees are walked in bits, and deep ones a level at a time.
_PER_SHALLOW_TREE, _PER_LEVEL = 8, 11


def nanoseconds_per_row(predictor: Predictor) -> float:
    """About what one mixed row costs."""
    outputs = len(predictor.target.labels) * (len(predictor.members) + 1)
    return sum(map(_of_member, predictor.members)) + _PER_OUTPUT * outputs


def _of_member(member: Member) -> float:
    width = member.preprocessor.width - member.preprocessor.encoding.sparse_width
    if joins_columns(member):
        return _of_model(member.model) + _PER_PREPROCESSED_FEATURE * width
    if linear := as_linear(member.model):
        return (1 + _PER_WEIGHT * len(linear.intercept)) * width
    return _of_model(member.model) + _PER_FEATURE * width


def _of_model(model: Model) -> float:
    match model:
        case BoundedModel():
            return _of_model(model.model) + _PER_FEATURE * len(model.low)
        case ForestModel():
            return _of_model(model.trees)
        case AdditiveModel():
            return (_PER_TABLE + len(model.intercept)) * (len(model.curves) + len(model.pairs))
        case TreesModel():
            trees, (leaves, outputs) = len(model.nodes.roots), model.values.shape
            each = _PER_SHALLOW_TREE if model.is_shallow else _PER_LEVEL * float(np.log2(leaves / trees))
            return float(trees * (each + outputs))
    landmarks = getattr(model, "landmarks", np.empty(0)).shape[0]
    return _PER_WEIGHT * _stored_numbers(encode(model)) + _PER_LANDMARK * int(landmarks)


def _stored_numbers(state: object) -> int:
    if isinstance(state, dict | list | tuple):
        return sum(map(_stored_numbers, state.values() if isinstance(state, dict) else state))
    return state.size if isinstance(state, np.ndarray) else 0
