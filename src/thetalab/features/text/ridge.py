"""Ridge regression on sparse text features, for all folds and outputs in one solve."""

import numpy as np
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints

FOLDS = 5
_PENALTY = 15
_STEPS = 10
_PRIOR_TEXTS = 5
_LEAST_EMPHASIS = 0.1
_TINY = np.finfo(np.float32).tiny


def out_of_fold_scores(
    X: csr_array, residuals: Floats, folds: Ints, row_weights: Floats, *, sharp: bool
) -> tuple[Floats, Floats]:
    """Each row's scores by a fit on the other folds, and the mean of the folds' weights.

    A `sharp` fit penalises a term less the more it leans one way by itself, as NBSVM does (Wang and
    Manning, 2012). That suits opinions, in which a few words say it all.
    """
    rows, outputs = residuals.shape
    learns = row_weights[:, None] * (folds[:, None] != np.arange(FOLDS))
    learns = np.repeat(learns, outputs, axis=1).astype(np.float32)
    Y = np.tile((residuals / (residuals.std(axis=0) + _TINY)).astype(np.float32), FOLDS) * learns
    emphasis = _emphasis(X, Y, learns) if sharp else np.ones(1, np.float32)
    weights = _conjugate_gradients(X, Y, learns, emphasis)
    scores = (X @ weights).reshape(rows, FOLDS, outputs)[np.arange(rows), folds]
    return scores, weights.reshape(-1, FOLDS, outputs).mean(axis=1)


def _emphasis(X: csr_array, Y: Floats, learns: Floats) -> Floats:
    """A factor for each term, from the mean of Y over the texts that hold it. A usual entry's is 1."""
    holds = X.sign().T
    leaning = np.square(holds @ Y / (holds @ learns + _PRIOR_TEXTS))
    mass = X.power(2).sum(axis=0)
    usual = mass @ leaning / (mass.sum() + _TINY)
    return np.asarray(np.sqrt(_LEAST_EMPHASIS + (1 - _LEAST_EMPHASIS) * leaning / (usual + _TINY)))


def _conjugate_gradients(X: csr_array, Y: Floats, learns: Floats, emphasis: Floats) -> Floats:
    """A few steps towards the ridge weights for each column of Y, on the rows that it `learns` from."""
    remainder = emphasis * (X.T @ Y)
    weights, direction = np.zeros_like(remainder), remainder.copy()
    size = np.einsum("ij,ij->j", remainder, remainder)
    for _ in range(_STEPS):
        change = emphasis * (X.T @ (X @ (emphasis * direction) * learns)) + _PENALTY * direction
        step = size / (np.einsum("ij,ij->j", direction, change) + _TINY)
        weights += step * direction
        remainder -= step * change
        previous, size = size, np.einsum("ij,ij->j", remainder, remainder)
        direction = remainder + size / (previous + _TINY) * direction
    return np.asarray(emphasis * weights)
