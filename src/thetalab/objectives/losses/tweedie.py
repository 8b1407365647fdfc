"""The Tweedie loss for amounts that are often 0, such as a policy's claims, with a log link.

With h = eᶻ and a power p between Poisson's 1 and gamma's 2, half the deviance is

    h²⁻ᵖ / (2 − p) + y h¹⁻ᵖ / (p − 1) − y²⁻ᵖ / ((2 − p)(p − 1))
"""

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.objectives.loss import Loss
from thetalab.objectives.losses.poisson import continued_exp, expected_counts


def with_power(power: float) -> Loss:
    if not 1 < power < 2:
        raise UserError(
            f"The Tweedie loss needs a power between 1 and 2, not {power:g}. At 1 it is model.loss=poisson, "
            "and at 2 model.loss=gamma."
        )
    up, down = 2 - power, power - 1

    def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
        (rising, rise), (falling, fall) = continued_exp(up * Z), continued_exp(-down * Z)
        return rising / up + Y * falling / down - Y**up / (up * down), rise - Y * fall

    def curvature(Z: Floats, Y: Floats) -> Floats:
        bends: Floats = up * expected_counts(up * Z) + down * Y * expected_counts(-down * Z)
        return bends

    return Loss(evaluate, curvature, expected_counts, tasks=("regression",), log_link=True, power=power)


LOSS = with_power(1.5)
