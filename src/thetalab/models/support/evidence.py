"""A fitted model, and the evidence of how well its optimizer did."""

from dataclasses import dataclass, field, replace

from thetalab.base.arrays import Floats, State
from thetalab.models.support.model import Model
from thetalab.optimizers.loop import FitStatus

_STORED = ("status", "optimizer", "iterations", "cost_history", "figures", "notes", "stochastic", "path")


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

    def to_state(self) -> State:
        return {key: getattr(self, key) for key in _STORED}

    @classmethod
    def from_state(cls, state: State) -> "Evidence":
        return replace(cls(**{key: state[key] for key in _STORED}), notes=tuple(state["notes"]))


@dataclass(frozen=True)
class Fit:
    model: Model
    evidence: Evidence
