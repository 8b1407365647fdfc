"""A model's predictions on rows that take some columns from one row and the rest from another.

Importance, effects and reasons all come down to this. Where each feature is made from one column, the
rows are preprocessed once and their features are mixed, which is far quicker than mixing their cells.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.models import BoundedModel, as_linear
from thetalab.objectives import Matrix, is_sparse, row_blocks
from thetalab.predictor import Member, Predictor

_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 400_000, 256


class Mixer:
    def __init__(self, predictor: Predictor, frame: pd.DataFrame) -> None:
        """The frame has at least the predictor's columns."""
        self._predictor, self._width = predictor, frame.shape[1]
        self._members = [(member.weight, _mixing(member, frame)) for member in predictor.members]
        times = {until[0] for until in predictor.bounds.until if until} if predictor.bounds else ()
        self._times = frame[sorted(times)]

    def outputs(self, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        """(patterns, rows, outputs). A pattern marks the columns that the rows take from their donors.

        The patterns are (patterns, columns), or with marks for each row (patterns, rows, columns).
        """
        patterns = patterns[:, None] if patterns.ndim == 2 else patterns
        first, *others = (weight * mix(rows, donors, patterns) for weight, mix in self._members)
        adjusted = self._predictor.adjust(sum(others, first), self._times.take(np.tile(rows, len(patterns))))
        return adjusted.reshape(len(patterns), len(rows), -1)

    def unmixed(self, rows: Ints) -> Floats:
        return np.asarray(self.outputs(rows, rows, np.zeros((1, self._width), bool))[0])


def fold_parts(predictor: Predictor) -> list[Predictor]:
    """Each fold's share of an average of fold models, or else the predictor itself."""
    folds = sorted({member.fold for member in predictor.members if member.fold is not None})
    whole = [each for each in predictor.members if each.fold is None]
    shared = [replace(each, weight=each.weight / max(1, len(folds))) for each in whole]
    parts = ([each for each in predictor.members if each.fold == fold] + shared for fold in folds)
    return list(map(predictor.only, parts)) or [predictor]


def even_order(count: int) -> Ints:
    """The positions below `count`, in steps of the golden ratio, so that any run of them is evenly spread."""
    return (np.arange(count) * (5**0.5 - 1) / 2 % 1).argsort().argsort()


def sample_of(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """These rows without the others' categories, which would all be looked up or split into words."""
    sample = frame.iloc[rows]
    names = [name for name in sample.select_dtypes("category") if len(frame[name].cat.categories) > len(rows)]
    return sample.assign(**{str(name): sample[name].cat.remove_unused_categories() for name in names})


def column_scores(member: Member, weights: Floats, frame: pd.DataFrame) -> Floats | None:
    """(columns, rows, outputs): what each column adds to a linear score, unless some feature joins two."""
    if joins_columns(member):
        return None
    each_alone = np.eye(frame.shape[1], dtype=bool)
    return _partial_scores(
        member.preprocessor.transform(frame), weights, feature_owners(member, frame), each_alone
    )


def feature_owners(member: Member, frame: pd.DataFrame) -> Ints:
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
    if joins_columns(member):
        return lambda rows, donors, patterns: _mix_cells(member, frame, rows, donors, patterns)
    X, linear, owners = (
        member.preprocessor.transform(frame),
        as_linear(member.model),
        feature_owners(member, frame),
    )
    ceiling: Floats | float = np.inf
    if linear and isinstance(member.model, BoundedModel):
        X, ceiling = member.model.inputs(X), member.model.ceiling

    def mix_scores(rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        assert linear
        changes: Any = X[donors] - X[rows]
        if patterns.shape[1] == 1:
            added = _partial_scores(changes, linear.weights, owners, patterns[:, 0])
        elif is_sparse(changes):
            places = np.repeat(np.arange(len(rows)), np.diff(changes.indptr)), owners[changes.indices]
            kept = ((changes.data * own[places], changes.indices, changes.indptr) for own in patterns)
            added = np.array([type(changes)(each, shape=changes.shape) @ linear.weights for each in kept])
        else:
            added = (changes * patterns.take(owners, axis=2)) @ linear.weights
        Z = (linear.scores(X[rows]) + added).reshape(-1, added.shape[2])
        return member.in_target_units(linear.outputs(np.minimum(Z, ceiling)))

    def mix_features(rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        # Choosing by bits is several times quicker than np.where, which guesses at each cell's branch.
        own = np.asarray(X[rows], np.float64).view(np.int64)
        flips, outputs = own ^ np.asarray(X[donors], np.float64).view(np.int64), []
        for some in batches(patterns, own.size):
            mixed = flips * some.take(owners, axis=2)
            mixed ^= own
            outputs.append(member.model.predict(mixed.view(np.float64).reshape(len(some) * len(rows), -1)))
        return member.in_target_units(np.concatenate(outputs))

    def in_blocks(rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        mix, cells = mix_scores if linear else mix_features, len(patterns) * X.shape[1]
        if patterns.shape[1] == 1 or is_sparse(X):
            return mix(rows, donors, patterns)
        blocks = row_blocks(len(rows), cells, max(_CELLS_AT_ONCE, _FEWEST_AT_ONCE * cells))
        found = [mix(rows[some], donors[some], patterns[:, some]) for some in blocks]
        by_pattern = [each.reshape(len(patterns), -1, each.shape[1]) for each in found]
        return np.concatenate(by_pattern, axis=1).reshape(len(patterns) * len(rows), -1)

    return in_blocks


def _mix_cells(member: Member, frame: pd.DataFrame, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
    outputs = []
    for some in batches(patterns, len(rows) * frame.shape[1]):
        cells = {
            name: column.array.take((rows + given * (donors - rows)).ravel())
            for (name, column), given in zip(frame.items(), some.transpose(2, 0, 1), strict=True)
        }
        outputs.append(member.outputs(pd.DataFrame(cells, copy=False)))
    return np.concatenate(outputs)


def batches(patterns: Mask, cells_each: int) -> Iterator[Mask]:
    """As many at a time as fit in the processor's cache."""
    step = max(1, _CELLS_AT_ONCE // max(1, cells_each))
    return (patterns[start : start + step] for start in range(0, len(patterns), step))


def joins_columns(member: Member) -> bool:
    return any(len(feature.columns) > 1 for feature in member.preprocessor.features)
