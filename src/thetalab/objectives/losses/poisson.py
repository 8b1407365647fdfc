"""The Poisson loss for counts, with a log link: h − y + y log(y / h), where h = eᶻ is the expected count.

That is half the deviance, which is 0 where h = y.
"""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss

# No count reaches e⁴⁰. Beyond it the loss goes on as a straight line, so that nothing overflows.
LARGEST_SCORE = 40
_LEAST_COUNT = 1e-30


def expected_counts(Z: Floats) -> Floats:
    counts: Floats = np.exp(np.minimum(Z, LARGEST_SCORE))
    return counts


def continued_exp(Z: Floats) -> tuple[Floats, Floats]:
    """eᶻ, which goes on as a straight line beyond the largest score, and its derivative."""
    slopes = expected_counts(Z)
    return slopes * (1 + np.maximum(Z - LARGEST_SCORE, 0)), slopes


def log_counts(Y: Floats) -> Floats:
    logs: Floats = np.log(np.maximum(Y, _LEAST_COUNT))
    return logs


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    H, slopes = continued_exp(Z)
    return H - Y + Y * (log_counts(Y) - Z), slopes - Y


LOSS = Loss(
    evaluate,
    curvature=lambda Z, Y: expected_counts(Z),
    predict=expected_counts,
    tasks=("regression",),
    log_link=True,
    power=1,
)
