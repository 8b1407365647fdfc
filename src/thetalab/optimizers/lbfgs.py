"""L-BFGS: Newton-like steps, with H⁻¹ inferred from how the gradient changed over the last few moves."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.curvature import preconditioner
from thetalab.optimizers.distance import gradient_norm
from thetalab.optimizers.line_search import backtrack, position_at
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

_MEMORY = 20
# The curvature changes most at first, so the preconditioner is renewed ever less often, and only
# if J has fallen to this share of what it was.
_RENEWALS, _RENEWING_FALL = (3, 9, 27, 81), 0.9

Pair = tuple[Floats, Floats, float]
"""A move s, the change y that it made in the gradient, and s · y."""


def _direction(gradient: Floats, pairs: Sequence[Pair], precondition: Callable[[Floats], Floats]) -> Floats:
    """−H⁻¹ · gradient, by the two-loop recursion."""
    direction, shares = -gradient, []
    for s, y, curvature in reversed(pairs):
        shares.append(s @ direction / curvature)
        direction -= shares[-1] * y
    direction = precondition(direction)
    if pairs:
        _, y, curvature = pairs[-1]
        direction *= curvature / (y @ precondition(y))
    for s, y, curvature in pairs:
        direction += (shares.pop() - y @ direction / curvature) * s
    return direction


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    here, precondition = position_at(objective, start), preconditioner(objective, start)
    pairs: deque[Pair] = deque(maxlen=_MEMORY)
    cost_at_renewal, stuck = here.cost, False
    for iteration in count():
        distance = gradient_norm(objective, here.theta, here.gradient)
        yield Iterate(here.theta, here.cost, distance, stuck or distance <= settings.tol)
        if iteration in _RENEWALS and here.cost < _RENEWING_FALL * cost_at_renewal:
            precondition, cost_at_renewal = preconditioner(objective, here.theta), here.cost
        there, length = backtrack(objective, here, _direction(here.gradient, pairs, precondition))
        stuck = length == 0 and not pairs
        s, y = there.theta - here.theta, there.gradient - here.gradient
        if s @ y > 0:
            pairs.append((s, y, float(s @ y)))
        else:
            pairs.clear()  # They led nowhere, or to where J is not convex.
        here = there


OPTIMIZER = Optimizer(
    steps, "gradient", Settings(max_iter=1000, tol=1e-6), warm_starts=True, takes_sparse=True
)
