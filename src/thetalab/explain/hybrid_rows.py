"""A model's predictions on rows that take some columns from one row and the rest from another.

Importance, effects and reasons all come down to this. Where each feature is made from one column, the
rows are preprocessed once and their features are mixed, which is far quicker than mixing their cells.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import encode
from thetalab.models import BoundedModel, as_linear
from thetalab.objectives import Matrix
from thetalab.predictor import Member, Predictor

_CELLS_AT_ONCE = 400_000
# Rough nanoseconds for one mixed row. Budgets are counted in these, since a clock would make results vary.
_PER_STORED_NUMBER, _PER_FEATURE, _PER_PREPROCESSED_FEATURE, _PER_OUTPUT = 0.15, 2, 20, 60


class Mixer:
    def __init__(self, predictor: Predictor, frame: pd.DataFrame) -> None:
        """The frame has at least the predictor's columns."""
        self._predictor = predictor
        self._members = [(member.weight, _mixing(member, frame)) for member in predictor.members]
        times = {until[0] for until in predictor.bounds.until if until} if predictor.bounds else ()
        self._times = frame[sorted(times)]

    def outputs(self, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        """(patterns, rows, outputs). A pattern marks the columns that each row takes from its donor."""
        first, *others = (weight * mix(rows, donors, patterns) for weight, mix in self._members)
        adjusted = self._predictor.adjust(sum(others, first), self._times.take(np.tile(rows, len(patterns))))
        return adjusted.reshape(len(patterns), len(rows), -1)


def nanoseconds_per_row(predictor: Predictor) -> float:
    """About what one mixed row costs."""

    def of_member(member: Member) -> float:
        width = member.preprocessor.width - member.preprocessor.encoding.sparse_width
        if _joins_columns(member):
            per_feature = _PER_PREPROCESSED_FEATURE
        elif linear := as_linear(member.model):
            return _PER_STORED_NUMBER * width * len(linear.intercept)
        else:
            per_feature = _PER_FEATURE
        return _PER_STORED_NUMBER * _stored_numbers(encode(member.model)) + per_feature * width

    outputs = len(predictor.target.labels) * (len(predictor.members) + 1)
    return sum(map(of_member, predictor.members)) + _PER_OUTPUT * outputs


def fold_parts(predictor: Predictor) -> list[Predictor]:
    """Each fold's share of an average of fold models, or else the predictor itself."""
    folds = sorted({member.fold for member in predictor.members if member.fold is not None})
    return [predictor.of_fold(fold) for fold in folds] or [predictor]


def sample_of(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """These rows without the others' categories, which would all be looked up or split into words."""
    sample = frame.iloc[rows]
    names = [name for name in sample.select_dtypes("category") if len(frame[name].cat.categories) > len(rows)]
    return sample.assign(**{str(name): sample[name].cat.remove_unused_categories() for name in names})


def column_scores(member: Member, weights: Floats, frame: pd.DataFrame) -> Floats | None:
    """(columns, rows, outputs): what each column adds to a linear score, unless some feature joins two."""
    if _joins_columns(member):
        return None
    each_alone = np.eye(frame.shape[1], dtype=bool)
    return _partial_scores(member.preprocessor.transform(frame), weights, _owners(member, frame), each_alone)


def _owners(member: Member, frame: pd.DataFrame) -> Ints:
    """Each feature's column, as a position."""
    return frame.columns.get_indexer(pd.Index([each.columns[0] for each in member.preprocessor.features]))


def _partial_scores(X: Matrix, weights: Floats, owners: Ints, patterns: Mask) -> Floats:
    """(patterns, rows, outputs): X times the weights, from the features of each pattern's columns alone."""
    features, outputs = weights.shape
    scores = []
    for some in batches(patterns, weights.size):
        masked = some.T[owners, :, None] * weights[:, None, :]
        scores.append((X @ masked.reshape(features, len(some) * outputs)).reshape(-1, len(some), outputs))
    return np.concatenate(scores, axis=1).transpose(1, 0, 2)


def _mixing(member: Member, frame: pd.DataFrame) -> Callable[[Ints, Ints, Mask], Floats]:
    """The quickest way to this member's outputs on mixed rows, with a pattern's rows together."""
    if _joins_columns(member):
        return lambda rows, donors, patterns: _mix_cells(member, frame, rows, donors, patterns)
    X, linear, owners = member.preprocessor.transform(frame), as_linear(member.model), _owners(member, frame)
    ceiling: Floats | float = np.inf
    if linear and isinstance(member.model, BoundedModel):
        X, ceiling = member.model.inputs(X), member.model.ceiling

    def mix_scores(rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        assert linear
        Z = linear.scores(X[rows]) + _partial_scores(X[donors] - X[rows], linear.weights, owners, patterns)
        return member.in_target_units(linear.outputs(np.minimum(Z.reshape(-1, Z.shape[2]), ceiling)))

    def mix_features(rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        own, given = np.asarray(X[rows]), np.asarray(X[donors])
        mixed = (np.where(some[:, None, owners], given, own) for some in batches(patterns, own.size))
        outputs = [member.model.predict(each.reshape(len(each) * len(rows), -1)) for each in mixed]
        return member.in_target_units(np.concatenate(outputs))

    return mix_scores if linear else mix_features


def _mix_cells(member: Member, frame: pd.DataFrame, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
    outputs = []
    for some in batches(patterns, len(rows) * frame.shape[1]):
        cells = {
            name: column.array.take(np.where(given[:, None], donors, rows).ravel())
            for (name, column), given in zip(frame.items(), some.T, strict=True)
        }
        outputs.append(member.outputs(pd.DataFrame(cells, copy=False)))
    return np.concatenate(outputs)


def batches(patterns: Mask, cells_each: int) -> Iterator[Mask]:
    """As many at a time as fit in the processor's cache."""
    step = max(1, _CELLS_AT_ONCE // max(1, cells_each))
    return (patterns[start : start + step] for start in range(0, len(patterns), step))


def _joins_columns(member: Member) -> bool:
    return any(len(feature.columns) > 1 for feature in member.preprocessor.features)


def _stored_numbers(state: object) -> int:
    if isinstance(state, dict | list | tuple):
        return sum(map(_stored_numbers, state.values() if isinstance(state, dict) else state))
    return state.size if isinstance(state, np.ndarray) else 0
