"""The gamma loss for positive amounts, with a log link: y / h − 1 − log(y / h), where h = eᶻ.

That is half the deviance. It sees only the ratio of y to h, so a tenth too much costs the same at any size.
"""

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss
from thetalab.objectives.losses.poisson import continued_exp, expected_counts, log_counts


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    logs = log_counts(Y) - Z
    ratios, slopes = continued_exp(logs)
    return ratios - 1 - logs, 1 - slopes


LOSS = Loss(
    evaluate,
    curvature=lambda Z, Y: expected_counts(log_counts(Y) - Z),
    predict=expected_counts,
    tasks=("regression",),
    log_link=True,
    power=2,
)
