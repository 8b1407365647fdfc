"""Scores from Gaussian similarities to landmarks: b + K(X, landmarks) · coefficients."""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Ints, State
from thetalab.models.outputs import Output
from thetalab.objectives.kernels import gaussian_blocks


@dataclass(frozen=True)
class KernelModel:
    landmarks: Floats
    """(s, n): an SVM's support vectors, or every training row for kernel ridge."""
    coefficients: Floats
    """(s, k)"""
    intercept: Floats
    sigma: float
    support: "Ints | None" = None
    """Which training rows the landmarks are, for an SVM that was just fitted. It is not saved."""

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.intercept)))
        for rows, similarities in gaussian_blocks(X, self.landmarks, self.sigma):
            Z[rows] = similarities @ self.coefficients + self.intercept
        return Z

    def predict(self, X: Floats) -> Floats:
        return self.scores(X)

    def cost(self, X: Floats, Y: Floats) -> float:
        return Output("squared").cost(self.scores(X), Y)

    def to_state(self) -> State:
        saved = ("landmarks", "coefficients", "intercept", "sigma")
        return {"family": "kernel"} | {key: getattr(self, key) for key in saved}

    @classmethod
    def from_state(cls, state: State) -> "KernelModel":
        return cls(state["landmarks"], state["coefficients"], state["intercept"], state["sigma"])
