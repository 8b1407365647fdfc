"""Ridge regression on sparse text features, for all folds and outputs in one solve."""

import numpy as np
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints

_FOLDS = 5
_PENALTY = 15
_STEPS = 12


def out_of_fold_scores(X: csr_array, residuals: Floats, places: Ints) -> tuple[Floats, Floats]:
    """Each row's scores by a fit on the other folds, and the mean of the folds' weights."""
    rows, outputs = residuals.shape
    folds = places % _FOLDS
    learns = np.repeat(folds[:, None] != np.arange(_FOLDS), outputs, axis=1)
    weights = _conjugate_gradients(X, np.tile(residuals.astype(np.float32), _FOLDS), learns)
    scores = (X @ weights).reshape(rows, _FOLDS, outputs)[np.arange(rows), folds]
    return scores.astype(float), weights.reshape(-1, _FOLDS, outputs).mean(axis=1)


def _conjugate_gradients(X: csr_array, Y: Floats, learns: Floats) -> Floats:
    """A few steps towards (XᵀX + λI) w = Xᵀy for each column y, on the rows that it `learns` from."""
    remainder = X.T @ (Y * learns)
    weights, direction = np.zeros_like(remainder), remainder.copy()
    tiny, size = np.finfo(np.float32).tiny, np.square(remainder).sum(axis=0)
    for _ in range(_STEPS):
        change = X.T @ ((X @ direction) * learns) + _PENALTY * direction
        step = size / ((direction * change).sum(axis=0) + tiny)
        weights += step * direction
        remainder -= step * change
        previous, size = size, np.square(remainder).sum(axis=0)
        direction = remainder + size / (previous + tiny) * direction
    return np.asarray(weights)
