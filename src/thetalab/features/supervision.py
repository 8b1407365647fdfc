"""Encoders that learn from the target, and what keeps a row's own target out of its features."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.features.blocks import Block, Encoder

_MOST_OUTPUTS = 32
_MOST_ROWS_FITTED = 20_000
_MOST_FEATURES_FITTED = 500


@dataclass(frozen=True)
class LinearFit:
    """Ridge regression of any targets on fixed features."""

    X: Floats
    step: int
    centre: Floats
    solver: Floats
    """Turns the targets of every `step`th row into weights."""

    @classmethod
    def on(cls, X: Floats) -> Self:
        X, step = X[:, : min(_MOST_FEATURES_FITTED, len(X) // 5)], len(X) // _MOST_ROWS_FITTED + 1
        centre = X[::step].mean(axis=0)
        centred = X[::step] - centre
        spread = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), 1)
        Z = centred / spread
        inverse = np.linalg.inv(Z.T @ Z + Z.shape[1] * np.eye(Z.shape[1]))
        return cls(X, step, centre, inverse / spread[:, None] @ Z.T)

    def fitted(self, Y: Floats) -> Floats:
        weights = self.solver @ Y[:: self.step]
        return np.asarray(self.X @ weights - self.centre @ weights + Y.mean(axis=0))


@dataclass(frozen=True)
class Supervision:
    """What the training rows have to teach an encoder."""

    others: LinearFit
    """On the features that are made without the target."""
    residuals: Floats
    """What that fit leaves of the targets, a column per output."""
    places: Ints
    """Each row's place in a random order, from which folds are drawn. The rows of a group share one."""

    @classmethod
    def of(cls, Y: Floats, groups: Ints | None, other_features: Floats) -> Self:
        random = np.random.default_rng(0)
        units = np.arange(len(Y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        places = random.permutation(units.max() + 1)[units]
        if Y.shape[1] > _MOST_OUTPUTS:  # Random mixes keep the classes apart, and learn nothing from them.
            Y = Y @ random.normal(size=(Y.shape[1], _MOST_OUTPUTS))
        others = LinearFit.on(other_features)
        return cls(others, Y - others.fitted(Y), places)


class SupervisedEncoder(Encoder):
    @abstractmethod
    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        """The training rows' block, in which each fold's features are learned from the other folds."""
