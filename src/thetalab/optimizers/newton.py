"""Newton's method: θ ← θ − H⁻¹ ∇J, with a line search.

The gradient is always exact, so the optimum is too. The Hessian H only steers, so on a long table it
comes from a sample of the rows, in float32, for as long as that steers well. Where weights must keep
their signs, a step goes to the lowest point of Newton's quadratic that has those signs.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.memory import require_memory
from thetalab.objectives import Objective, SignedPenalty
from thetalab.optimizers.curvature import Curvature, exceeds
from thetalab.optimizers.distance import gradient_norm, least_cost
from thetalab.optimizers.line_search import backtrack, position_at
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings
from thetalab.optimizers.signed_step import signed_step
from thetalab.resampling import sample

_ROWS_PER_FEATURE, _FEWEST_ROWS = 200, 4000
# A step that gains less than this share of J changes H by less than the sample's own error.
_SMALL_GAIN = 0.02
_NEAR_ENOUGH = 1e-4


class _Steering:
    """Finds Newton directions, from the cheapest Hessian that has not yet failed."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.curvature = objective, Curvature(objective)
        m, (d, k) = len(objective.examples), self.curvature.shape
        require_memory(
            32 * d * d * k * (k if objective.loss.couples_outputs else 1),
            f"Newton's Hessian for {d - 1:,} features",
            "Use optimizer=lbfgs, or fewer features.",
        )
        self._draw(max(_ROWS_PER_FEATURE * d, _FEWEST_ROWS))
        self.dtype: type[np.floating] = np.float32 if m * d * d * k > 1e7 else np.float64

    def _draw(self, rows: int) -> None:
        examples = self.objective.examples
        # A sample of over half the rows would save less time than copying them takes.
        self.whole = 2 * rows > len(examples)
        self.sample = examples if self.whole else examples.take(sample(len(examples), rows))

    @property
    def exact(self) -> bool:
        return self.whole and self.dtype is np.float64

    def sharpen(self) -> None:
        """More rows, for the rare classes and rare features that a sample misses."""
        self._draw(4 * len(self.sample))

    def renew(self, theta: Floats) -> None:
        coupled = self.objective.loss.couples_outputs
        self.H = self.curvature.hessian(theta, self.sample, self.dtype, coupled=coupled)
        diagonal = np.einsum("bii->bi", self.H)
        if self.exact or exceeds(self.H, 2e-6 * diagonal):
            diagonal += 1e-13 * diagonal + 1e-16  # Collinear features leave H singular when λ = 0.
        else:  # Too near singular to trust.
            self.dtype = np.float64 if self.whole else self.dtype
            self.sharpen()
            self.renew(theta)

    def direction(self, theta: Floats, gradient: Floats) -> Floats:
        solve: Callable[[Floats], Floats] = partial(np.linalg.solve, self.H)
        if isinstance(penalty := self.objective.penalty, SignedPenalty):
            units = self.curvature.coordinates.units
            signs = np.append(np.zeros(len(theta) - len(penalty.signs)), penalty.signs) * (units > 0)
            by_output = (
                each.reshape(self.curvature.shape).T for each in (theta / (units + (units == 0)), signs)
            )
            solve = partial(signed_step, self.H, *by_output)
        return -self.curvature.apply_by_block(solve, len(self.H), gradient)


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    steering, here = _Steering(objective), position_at(objective, start)
    steering.renew(start)
    promised, stuck = np.inf, False
    while True:
        direction = steering.direction(here.theta, here.gradient)
        # The Newton decrement: what J would lose if it were quadratic. No change of units alters it.
        before, promised = promised, -0.5 * float(here.gradient @ direction)
        negligible = settings.tol * max(here.cost, least_cost(objective))
        distance = gradient_norm(objective, here.theta, here.gradient)
        # A negligible step still doubles the correct digits, so it is taken wherever it is cheap.
        near = not steering.exact and promised <= negligible and distance <= _NEAR_ENOUGH
        yield Iterate(here.theta, here.cost, distance, near or before <= negligible or stuck)

        here, length = backtrack(objective, here, direction)
        stuck = length == 0 and steering.whole
        slow = length < 1 or promised > 0.1 * before
        if length < 1 or promised > 0.5 * before:
            steering.sharpen()
        if promised > negligible and (steering.exact or slow or promised > _SMALL_GAIN * here.cost):
            steering.renew(here.theta)


OPTIMIZER = Optimizer(
    steps,
    "hessian",
    Settings(max_iter=100, tol=1e-7),
    near_enough=_NEAR_ENOUGH,
    takes_signs=True,
    warm_starts=True,
)
