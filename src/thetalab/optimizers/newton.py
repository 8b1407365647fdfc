"""Newton's method: θ ← θ − H⁻¹ ∇J, with a line search.

The gradient is always exact, so the optimum is too. The Hessian H only steers, so on a long table it
comes from a sample of the rows, in float32, for as long as that steers well.
"""

from collections.abc import Iterator

import numpy as np

from thetalab.arrays import Floats
from thetalab.memory import require_memory
from thetalab.objectives.linear import LinearObjective
from thetalab.optimizers.definite import exceeds
from thetalab.optimizers.line_search import Position, backtrack, position_at
from thetalab.optimizers.optimizer import Optimizer, Settings, Step

_ROWS_PER_FEATURE, _FEWEST_ROWS = 100, 4000


class _Steering:
    """Finds Newton directions, from the cheapest Hessian that has not yet failed."""

    def __init__(self, objective: LinearObjective) -> None:
        self.objective = objective
        m, (d, k) = len(objective.examples), objective.shape
        self.stride = max(1, m // max(_ROWS_PER_FEATURE * d, _FEWEST_ROWS))
        self.dtype: type[np.floating] = np.float32 if m * d * d * k > 1e7 else np.float64

    @property
    def exact(self) -> bool:
        return self.stride == 1 and self.dtype is np.float64

    def sharpen(self) -> None:
        """More rows, for the rare classes and rare features that a sample misses."""
        self.stride = max(1, self.stride // 4)

    def direction(self, here: Position) -> Floats:
        objective = self.objective
        sample = objective.examples.take(slice(None, None, self.stride))
        H = objective.hessian(here.theta, sample, self.dtype, coupled=objective.loss.couples_outputs)
        diagonal = np.einsum("bii->bi", H)
        if not self.exact and not exceeds(H, 2e-6 * diagonal):  # Too near singular to trust.
            self.dtype = np.float64 if self.stride == 1 else self.dtype
            self.sharpen()
            return self.direction(here)
        diagonal += 1e-13 * diagonal + 1e-16  # Collinear features leave H singular when λ = 0.
        return -objective.apply_by_block(lambda columns: np.linalg.solve(H, columns), len(H), here.gradient)


def steps(objective: LinearObjective, start: Floats, settings: Settings) -> Iterator[Step[Floats]]:
    d, k = objective.shape
    require_memory(
        32 * d * d * k * (k if objective.loss.couples_outputs else 1),
        f"Newton's Hessian for {d - 1:,} features",
        "Use optimizer=lbfgs, or fewer features.",
    )
    here, steering = position_at(objective, start), _Steering(objective)
    floor = 1e-4 * objective.examples.target_scale**2  # For a J that tends to 0.
    promised, settled = np.inf, False
    while True:
        distance = objective.gradient_norm(here.theta, here.gradient)
        yield Step(here.theta, here.cost, distance, settled)
        direction = steering.direction(here)
        # The Newton decrement: what J would lose if it were quadratic. No change of units alters it.
        before, promised = promised, -0.5 * float(here.gradient @ direction)
        here, length = backtrack(objective, here, direction)
        settled = promised <= settings.tol * max(here.cost, floor) or (length == 0 and steering.stride == 1)
        if length < 1 or promised > 0.5 * before:
            steering.sharpen()


OPTIMIZER = Optimizer(steps, "hessian", Settings(max_iter=100, tol=1e-7), warm_starts=True)
