"""Encoders that learn from the target, and what keeps a row's own target out of its features."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.features.blocks import Block, Encoder, Feature

_MOST_OUTPUTS = 32
_MOST_ROWS_FITTED = 20_000
_MOST_FEATURES_FITTED = 500


@dataclass(frozen=True)
class Supervision:
    """What the training rows have to teach an encoder."""

    residuals: Floats
    """What a linear fit on the other columns leaves of the targets, a column per output."""
    places: Ints
    """Each row's place in a random order. The rows of a group share one."""

    @classmethod
    def of(cls, Y: Floats, groups: Ints | None, others: Floats) -> Self:
        random = np.random.default_rng(0)
        units = np.arange(len(Y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        places = random.permutation(units.max() + 1)[units]
        if Y.shape[1] > _MOST_OUTPUTS:  # Random mixes keep the classes apart, and learn nothing from them.
            Y = Y @ random.normal(size=(Y.shape[1], _MOST_OUTPUTS))
        return cls(_residuals(others, Y - Y.mean(axis=0)), places)

    def sample(self, size: int, among: Mask) -> Ints:
        """Up to `size` of these rows at random. The largest residuals are kept, or a rare class might not be."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(among))
        largest = np.argsort(-np.square(self.residuals[rows]).sum(axis=1), kind="stable")[: size // 50]
        return np.asarray(rows[np.union1d(largest, np.arange(min(size, len(rows))))])


class SupervisedEncoder(Encoder):
    @abstractmethod
    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        """The training rows' block, in which each fold's features are learned from the other folds."""


def output_features(column: str, what: str, outputs: int) -> list[Feature]:
    """Features such as `town: effect`, numbered if there is one for each of several outputs."""
    numbers = [f" {output + 1}" for output in range(outputs)] if outputs > 1 else [""]
    return [Feature(f"{column}: {what}{number}", (column,)) for number in numbers]


def _residuals(X: Floats, Y: Floats) -> Floats:
    """Centred targets less a ridge fit, which is kept too stiff to learn single rows."""
    step = len(X) // _MOST_ROWS_FITTED + 1
    X = X[:, : min(_MOST_FEATURES_FITTED, len(X) // 5)]
    centre, spread = X[::step].mean(axis=0), X[::step].std(axis=0)
    spread[spread == 0] = 1
    Z = (X[::step] - centre) / spread
    weights = np.linalg.solve(Z.T @ Z + Z.shape[1] * np.eye(Z.shape[1]), Z.T @ Y[::step]) / spread[:, None]
    return np.asarray(Y - (X @ weights - centre @ weights))
