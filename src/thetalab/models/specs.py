"""What to fit and how: the `model`, `optimizer` and `regularization` settings, as plain values."""

from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

from thetalab.models.support.values import (
    require_not_negative,
    require_one_of,
    require_positive,
    require_share,
    require_whole,
)
from thetalab.objectives.penalty import Penalty, find_penalty
from thetalab.optimizers.optimizer import find_optimizer


@dataclass(frozen=True)
class ModelSpec:
    """The keys that every model has. A family's spec adds its own, and any of the three groups below."""

    name: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("model.seed", self.seed, least=0)


@dataclass(frozen=True)
class WithClassWeight(ModelSpec):
    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    """A weight per class (negative then positive, for 0/1 outputs)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.class_weight, str):
            require_one_of("model.class_weight", self.class_weight, ["balanced"])
        elif self.class_weight is not None:
            for weight in self.class_weight:
                require_positive("Each of model.class_weight", weight)


@dataclass(frozen=True)
class WithLoss(ModelSpec):
    loss: str | None = None
    """A file in `objectives/losses`; None is the task's usual loss."""


@dataclass(frozen=True)
class WithOptionalIntercept(ModelSpec):
    fit_intercept: bool = True


@dataclass(frozen=True)
class OptimizerSpec:
    """None leaves a setting at the optimizer's own default."""

    name: str = "auto"
    learning_rate: float | Literal["auto"] | None = None
    max_iter: int | None = None
    tol: float | None = None
    batch_size: int | None = None
    momentum: float | None = None

    def __post_init__(self) -> None:
        if self.learning_rate not in (None, "auto"):
            require_positive("optimizer.learning_rate", self.learning_rate)
        if self.max_iter is not None:
            require_whole("optimizer.max_iter", self.max_iter)
        if self.tol is not None:
            require_not_negative("optimizer.tol", self.tol)
        if self.batch_size is not None:
            require_whole("optimizer.batch_size", self.batch_size)
        if self.momentum is not None:
            require_share("optimizer.momentum", self.momentum, most=0.999)


@dataclass(frozen=True)
class PenaltySpec:
    name: str = "l2"
    strength: float = 1.0
    l1_ratio: float = 0.5
    """The elastic net's share of L1."""

    def __post_init__(self) -> None:
        require_not_negative("regularization.strength", self.strength)
        require_share("regularization.l1_ratio", self.l1_ratio)

    def build(self) -> Penalty:
        keys = penalty_keys(self.name).keys() - {"name"}
        penalty: Penalty = find_penalty(self.name).build(**{key: float(getattr(self, key)) for key in keys})
        return penalty

    @property
    def smooth(self) -> bool:
        return bool(find_penalty(self.name).SMOOTH)

    @property
    def absent(self) -> bool:
        return self.strength_in_force == 0

    @property
    def strength_in_force(self) -> float:
        return 0.0 if self.name == "none" else self.strength


def optimizer_keys(name: str) -> dict[str, Any]:
    """The keys of `optimizer.*` under this name, with their defaults."""
    if name == "auto":
        return {"name": name} | dict.fromkeys(["learning_rate", "max_iter", "tol", "batch_size"])
    optimizer = find_optimizer(name)
    defaults = vars(optimizer.defaults) | dict.fromkeys(optimizer.left_to_model)
    return {"name": name} | {key: defaults[key] for key in optimizer.reads}


def penalty_keys(name: str) -> dict[str, Any]:
    """The keys of `regularization.*` under this name, with their defaults."""
    keys = signature(find_penalty(name).build).parameters
    return {"name": name} | {key: getattr(PenaltySpec, key) for key in keys}
