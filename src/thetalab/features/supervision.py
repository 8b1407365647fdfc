"""What encoders learn from the target, and what keeps a row's own target out of its features."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.features.blocks import Block, Encoder
from thetalab.models.boosted_trees import BoostedTreesSpec
from thetalab.models.fitting import fit_path
from thetalab.models.linear import LinearSpec
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec
from thetalab.resampling.splitter import Splitter

_MOST_OUTPUTS = 32
_MOST_FEATURES = 500
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Supervision:
    """The training rows' targets, beside the features that are made without them."""

    others: Floats
    """Those features, as z-scores."""
    Y: Floats
    splitter: Splitter
    weights: Floats

    @classmethod
    def of(cls, others: Floats, Y: Floats, splitter: Splitter | None, weights: Floats | None) -> Self:
        others = others[:, np.ptp(others, axis=0) > 0][:, : min(_MOST_FEATURES, len(Y) // 5)]
        return cls(
            (others - others.mean(axis=0)) / others.std(axis=0),
            mixed(Y, _MOST_OUTPUTS),
            splitter or Splitter(np.zeros(len(Y), int)),
            np.ones(len(Y)) if weights is None else weights / weights.mean(),
        )

    def explained(self, Y: Floats, model: ModelSpec | None = None) -> Floats:
        """The part of these values that the other features predict, by default with ridge regression."""
        if not (width := self.others.shape[1]):
            return np.broadcast_to(np.average(Y, axis=0, weights=self.weights), Y.shape)
        rows = self.splitter.sample(max(_MOST_CELLS // width, 10 * width))
        penalty = PenaltySpec() if model else PenaltySpec(strength=width)
        settings = model or LinearSpec(), OptimizerSpec(), [penalty]
        [fit] = fit_path("regression", self.others[rows], Y[rows], *settings, weights=self.weights[rows])
        return fit.model.predict(self.others)

    @cached_property
    def residuals(self) -> Floats:
        """What ridge regression on the other features leaves of the targets."""
        return self.Y - self.explained(self.Y)

    @cached_property
    def tree_residuals(self) -> Floats:
        """What a few trees then leave, so that a bend in another column does not drown a weaker signal."""
        trees = BoostedTreesSpec(rounds=25, learning_rate=0.25, depth=4, column_share=1, holdout=0)
        left = self.residuals - self.explained(self.residuals, trees)
        return np.asarray(left - np.average(left, axis=0, weights=self.weights))


def mixed(Y: Floats, most: int) -> Floats:
    """At most this many outputs. Random mixes keep the classes apart, and learn nothing from them."""
    return Y if Y.shape[1] <= most else Y @ np.random.default_rng(0).normal(size=(Y.shape[1], most))


class SupervisedEncoder(Encoder):
    @abstractmethod
    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        """The training rows' block, in which each fold's features are learned from the other folds."""
