"""A fitted model, and the evidence of how well its optimizer did."""

from dataclasses import dataclass, field

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.models.support.model import Model
from thetalab.optimizers import FitStatus


@stored
@dataclass(frozen=True)
class Evidence:
    status: FitStatus
    optimizer: str
    iterations: int
    cost_history: Floats
    """J at the start, then after each iteration."""
    figures: dict[str, float] = field(default_factory=dict)
    """`gradient_norm` or `duality_gap`, and where they apply `learning_rate`, `sigma`,
    `gradient_check_error`, `nonzero_weights` and `support_vectors`."""
    notes: tuple[str, ...] = ()
    """Sentences for the user."""
    stochastic: bool = False
    """Whether the costs are means over an epoch's mini-batches."""
    path: "Floats | None" = None
    """(intercept, slope) at each iteration, for linear regression with one feature and one target."""
    held_out_history: "Floats | None" = None
    """The cost at each iteration on the rows that judged when to stop, where they alone show progress."""


@dataclass(frozen=True)
class Fit:
    model: Model
    evidence: Evidence
