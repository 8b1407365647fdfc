"""What an optimizer provides: a generator of steps, and a statement of what it can fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from thetalab.objectives import find_part, part_names

Point = TypeVar("Point")

Structure = Literal["gradient", "hessian", "least_squares", "hinge", "linear_hinge"]
"""What a model's objective can offer an optimizer."""


@dataclass(frozen=True)
class Settings:
    max_iter: int
    tol: float = 0.0
    learning_rate: float | Literal["auto"] = "auto"
    batch_size: int | None = None
    momentum: float = 0.9
    seed: int = 0


@dataclass(frozen=True)
class Iterate(Generic[Point]):
    point: Point
    cost: float
    distance: float | None
    """From the optimum, by the objective's scale-free measure. None where finding it takes extra work."""
    settled: bool = False
    """Whether the optimizer's own stopping test, with `tol`, has fired."""
    learning_rate: float | None = None


@dataclass(frozen=True)
class Optimizer:
    steps: Callable[[Any, Any, Settings], Iterator[Iterate[Any]]]
    """(objective, start, settings) → the start, then a step per iteration for as long as it is asked."""
    needs: Structure
    defaults: Settings
    reads: tuple[str, ...] = ("max_iter", "tol")
    """The settings that mean something to it."""
    left_to_model: tuple[str, ...] = ()
    """The settings whose defaults a model may replace with its own."""
    near_enough: float = 1e-4
    """The distance from the optimum that counts as converged."""
    uses_prox: bool = False
    """Whether it handles a penalty with corners, such as L1."""
    takes_signs: bool = False
    """Whether it keeps each weight to the sign that a `SignedPenalty` allows."""
    takes_sparse: bool = False
    stochastic: bool = False
    warm_starts: bool = False
    """Whether a λ path may start it from the last solution. Not so where the cost curve is the lesson."""


def find_optimizer(name: str) -> Optimizer:
    optimizer: Optimizer = find_part("optimizer", "thetalab.optimizers", name, "OPTIMIZER").OPTIMIZER
    return optimizer


def optimizer_names() -> list[str]:
    return part_names("thetalab.optimizers", "OPTIMIZER")
