"""Scores from Gaussian similarities to landmarks: b + K(X, landmarks) · coefficients."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.models.families import Remedy
from thetalab.models.specs import ModelSpec
from thetalab.models.support.model import Model, Output
from thetalab.models.support.values import positive
from thetalab.objectives import Examples, gaussian_blocks


@dataclass(frozen=True)
class WithKernelWidth(ModelSpec):
    sigma: float | None = positive(None)
    """The Gaussian kernel's width; None takes it from the data."""
    sigma_factor: float = positive(1.0)
    """Multiplies the width that was taken from the data."""

    def width_for(self, examples: Examples) -> float:
        """As given, or else 2σ² = the features' total variance: typical rows then have similarity e⁻²."""
        if self.sigma is not None:
            return float(self.sigma)
        variance = replace(examples, fit_intercept=True).variance
        return self.sigma_factor * (math.sqrt(float(variance.sum()) / 2) or 1.0)

    def remedies(self, features: int, z_scored: bool) -> Iterator[Remedy]:
        def scaled(factor: float) -> dict[str, float]:
            value = factor * (self.sigma or self.sigma_factor)
            if self.sigma and z_scored:  # A width that is far off goes straight to about the data's own.
                value = (max if factor > 1 else min)(value, math.sqrt(features / 2))
            return {"model.sigma" if self.sigma else "model.sigma_factor": float(f"{value:.2g}")}

        yield Remedy("high_bias", "Narrow the kernel, so that the fit can bend more.", scaled(1 / 3))
        if self.sigma or self.sigma_factor < 1:
            yield Remedy("high_variance", "Widen the kernel, so that the fit is smoother.", scaled(3))


@stored
@dataclass(frozen=True)
class KernelModel(Model):
    landmarks: Floats
    """(s, n): an SVM's support vectors, or every training row for kernel ridge."""
    coefficients: Floats
    """(s, k)"""
    intercept: Floats
    sigma: float
    support: "Ints | None" = None
    """Which training rows the landmarks are, for an SVM that was just fitted. It is not saved."""
    output = Output("squared")

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.intercept)))
        for rows, similarities in gaussian_blocks(X, self.landmarks, self.sigma):
            Z[rows] = similarities @ self.coefficients + self.intercept
        return Z
