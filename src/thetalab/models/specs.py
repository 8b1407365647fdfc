"""What to fit and how: the `model`, `optimizer` and `regularization` settings, as plain values."""

from dataclasses import dataclass
from typing import Literal, get_args

from thetalab.base.errors import UserError
from thetalab.models.values import (
    require_not_negative,
    require_one_of,
    require_positive,
    require_share,
    require_whole,
)

ActivationName = Literal["sigmoid", "tanh", "relu"]
OutputName = Literal["softmax", "independent"]


@dataclass(frozen=True)
class ModelSpec:
    name: str = "auto"
    fit_intercept: bool = True
    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    """A weight per class (negative then positive, for 0/1 outputs)."""
    seed: int = 0
    check_gradient: bool = False
    sigma: float | None = None
    """The Gaussian kernel's width; None takes it from the data."""
    sigma_factor: float = 1.0
    """Multiplies the width that was taken from the data."""
    hidden: tuple[int, ...] = (64,)
    activation: ActivationName = "relu"
    output: OutputName = "softmax"
    """A multiclass network's last layer; `independent` is K sigmoid units, as in the course."""
    early_stopping: bool = False
    patience: int = 10
    average: int = 1
    """How many networks, from consecutive seeds, are averaged."""
    scale_target: bool = False
    """Train a regression network on standardized targets. It answers in the original units."""
    loss: str | None = None
    """A file in `objectives/losses`, for a linear model or network; None is the model's usual loss."""

    def __post_init__(self) -> None:
        if isinstance(self.class_weight, str):
            require_one_of("model.class_weight", self.class_weight, ["balanced"])
        elif self.class_weight is not None:
            for weight in self.class_weight:
                require_positive("Each of model.class_weight", weight)
        require_whole("model.seed", self.seed, least=0)
        if self.sigma is not None:
            require_positive("model.sigma", self.sigma)
        require_positive("model.sigma_factor", self.sigma_factor)
        if not self.hidden:
            raise UserError("model.hidden needs at least one layer, such as [64]. For none, use model=auto.")
        for units in self.hidden:
            require_whole("Each of model.hidden", units)
        require_one_of("model.activation", self.activation, get_args(ActivationName))
        require_one_of("model.output", self.output, get_args(OutputName))
        require_whole("model.patience", self.patience)
        require_whole("model.average", self.average)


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

    @property
    def absent(self) -> bool:
        return self.strength_in_force == 0

    @property
    def strength_in_force(self) -> float:
        return 0.0 if self.name == "none" else self.strength
