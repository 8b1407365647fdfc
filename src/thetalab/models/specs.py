"""What to fit and how: the `model`, `optimizer` and `regularization` settings, as plain values."""

from dataclasses import dataclass
from typing import Literal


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
    activation: Literal["sigmoid", "tanh", "relu"] = "relu"
    output: Literal["softmax", "independent"] = "softmax"
    """A multiclass network's last layer; `independent` is K sigmoid units, as in the course."""
    early_stopping: bool = False
    patience: int = 10
    average: int = 1
    """How many networks, from consecutive seeds, are averaged."""
    scale_target: bool = False
    """Train a regression network on standardized targets. It answers in the original units."""
    loss: str | None = None
    """A file in `objectives/losses`, for a linear model or network; None is the model's usual loss."""


@dataclass(frozen=True)
class OptimizerSpec:
    """None leaves a setting at the optimizer's own default."""

    name: str = "auto"
    learning_rate: float | Literal["auto"] | None = None
    max_iter: int | None = None
    tol: float | None = None
    batch_size: int | None = None
    momentum: float | None = None


@dataclass(frozen=True)
class PenaltySpec:
    name: str = "l2"
    strength: float = 1.0
    l1_ratio: float = 0.5
    """The elastic net's share of L1."""
