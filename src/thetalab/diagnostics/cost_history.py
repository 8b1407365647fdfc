"""What the cost at each iteration says about how training went."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.wording import number
from thetalab.diagnostics.diagnosis import Diagnosis, diagnosis_of
from thetalab.models import Evidence

# A typical rise above this share of the cost is overshooting. Minibatches jitter even when all is well.
_FULL_BATCH_RISE = 1e-3
_MINIBATCH_RISE = 0.05
_OFTEN = 0.2
# A cost near zero jitters by a large share of itself, so it counts as at least this share of the first.
_LOW_COST = 0.05
# The share of the whole descent that the last fifth of the iterations may make, and still be level.
_LEVEL = 0.01
_UNFINISHED = {
    "stalled": "The steps became too small to lower the cost, before it reached its minimum.",
    "out_of_iterations": "The iterations ran out before the cost reached its minimum.",
}


def diagnose_training(evidence: Evidence) -> Diagnosis | None:
    """None if training reached the cost's minimum, or was stopped on purpose."""
    costs = evidence.cost_history
    if evidence.status == "diverged":
        return diagnosis_of("diverged", _describe_costs(costs))
    if evidence.status not in _UNFINISHED:
        return None
    if _oscillates(costs, stochastic=evidence.stochastic):
        return diagnosis_of("oscillating", _describe_costs(costs), _describe_rises(costs))
    # Minibatches never come to rest, so a level cost is as converged as they get. Trees always lower
    # their training cost further, so it is their held-out cost that must be level.
    held_out = evidence.held_out_history
    if evidence.stochastic and not _still_falling(costs if held_out is None else held_out):
        return None
    return diagnosis_of("not_converged", _UNFINISHED[evidence.status], _describe_costs(costs))


def _oscillates(costs: Floats, *, stochastic: bool) -> bool:
    """Whether the cost rose often, and by much, in the second half of training."""
    rises, steps = _late_rises(costs)
    if len(rises) == 0 or len(rises) < _OFTEN * steps:
        return False
    level = max(abs(np.median(costs[-steps:])), _LOW_COST * abs(costs[0]))
    return bool(np.median(rises) > level * (_MINIBATCH_RISE if stochastic else _FULL_BATCH_RISE))


def _still_falling(costs: Floats) -> bool:
    fifth = len(costs) // 5
    if fifth == 0:
        return True
    earlier, last = np.mean(costs[-2 * fifth : -fifth]), np.mean(costs[-fifth:])
    return bool(earlier - last >= _LEVEL * (costs[0] - last))


def _describe_costs(costs: Floats) -> str:
    if len(costs) < 2:
        return "Training ended at its first step."
    last = number(costs[-1]) if np.isfinite(costs[-1]) else "overflow"
    return f"The cost J went from {number(costs[0])} to {last} in {len(costs) - 1:,} iterations."


def _describe_rises(costs: Floats) -> str:
    rises, steps = _late_rises(costs)
    return f"It rose in {len(rises):,} of the last {steps:,}, typically by {number(float(np.median(rises)))}."


def _late_rises(costs: Floats) -> tuple[Floats, int]:
    changes = np.diff(costs)
    late = changes[len(changes) // 2 :]
    return late[late > 0], len(late)
