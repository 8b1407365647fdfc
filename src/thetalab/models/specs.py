"""What to fit and how: the `model`, `optimizer` and `regularization` settings, as plain values."""

from dataclasses import dataclass, field
from inspect import signature
from typing import Any, Literal

from thetalab.models.support.values import check_keys, not_negative, require_one_of, require_positive, whole
from thetalab.objectives import Penalty, find_penalty
from thetalab.optimizers import find_optimizer


@dataclass(frozen=True)
class ModelSpec:
    """The keys that every model has. A family's spec adds its own, and any of the three groups below."""

    name: str = "auto"
    seed: int = whole(0, least=0)

    def __post_init__(self) -> None:
        check_keys("model", self)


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
    power: float | None = None
    """Of the Tweedie loss, between 1 and 2. None is 1.5. Families get it in the name: `tweedie:1.3`."""


@dataclass(frozen=True)
class WithOptionalIntercept(ModelSpec):
    fit_intercept: bool = True


@dataclass(frozen=True)
class EstimatorSpec(ModelSpec):
    """A user's own estimator, under the name that the user gave it."""

    raw_frame: bool | None = None
    """Whether it takes the typed columns, and not our features. With None, only a ColumnTransformer does."""
    definition: dict[str, Any] = field(default_factory=dict)
    """The other keys of `model.*`: its `_target_` and its parameters."""


@dataclass(frozen=True)
class OptimizerSpec:
    """None leaves a setting at the optimizer's own default."""

    name: str = "auto"
    learning_rate: float | Literal["auto"] | None = None
    max_iter: int | None = whole(None)
    tol: float | None = not_negative(None)
    batch_size: int | None = whole(None)
    momentum: float | None = not_negative(None, most=0.999)

    def __post_init__(self) -> None:
        if self.learning_rate not in (None, "auto"):
            require_positive("optimizer.learning_rate", self.learning_rate)
        check_keys("optimizer", self)


@dataclass(frozen=True)
class PenaltySpec:
    name: str = "l2"
    strength: float = not_negative(1.0)
    l1_ratio: float = not_negative(0.5, most=1)
    """The elastic net's share of L1."""

    def __post_init__(self) -> None:
        check_keys("regularization", self)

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
