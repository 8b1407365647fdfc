"""From least-squares estimates of 0/1 targets to the scores of a sigmoid or a softmax.

An estimate p is nearly a probability, but may lie outside [0, 1]. The score is a · p + b · logit(p) + c,
with a logit that is rounded off so as to take any p. The outputs share a and b, and have a c each.
"""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import Loss

_ROUNDING = 0.01
# With few rows to go by, the estimates are taken at their word: a = 0, b = 1 and c = 0.
_PRIOR_ROWS = 0.3


def _soft_logit(P: Floats) -> Floats:
    logits: Floats = np.arcsinh(P / _ROUNDING**0.5) - np.arcsinh((1 - P) / _ROUNDING**0.5)
    return logits


def calibrated_scores(P: Floats, calibration: Floats) -> Floats:
    scores: Floats = calibration[0] * P + calibration[1] * _soft_logit(P) + calibration[2:]
    return scores


def fit_calibration(loss: Loss, examples: Examples, errors: Floats) -> Floats:
    """[a, b, c…] with the least cross-entropy. The errors are of estimates that never saw their own row."""
    from scipy.optimize import minimize

    P, (m, k) = examples.Y - errors, examples.Y.shape
    logits, prior = _soft_logit(P), np.append([0.0, 1.0], np.zeros(k))

    def cost_and_gradient(calibration: Floats) -> tuple[float, Floats]:
        cost, slopes = loss.mean(
            calibration[0] * P + calibration[1] * logits + calibration[2:], examples.Y, examples.row_weights
        )
        gradient = np.append([np.vdot(slopes, P), np.vdot(slopes, logits)], slopes.sum(axis=0))
        pull = _PRIOR_ROWS / m * (calibration - prior)
        return cost + float(pull @ (calibration - prior)) / 2, gradient + pull

    bounds = [(0.0, np.inf)] * 2 + [(-np.inf, np.inf)] * k
    return minimize(cost_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
