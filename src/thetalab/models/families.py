"""The record that says what a model name stands for. Each family's file lists its own in `FAMILIES`."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean
from thetalab.models.specs import EstimatorSpec, ModelSpec, PenaltySpec
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.request import FitRequest
from thetalab.objectives import Examples, part_names
from thetalab.optimizers import Structure

CLASSIFYING: tuple[Task, ...] = ("binary", "multiclass", "multilabel")
EVERY_TASK: tuple[Task, ...] = ("regression", *CLASSIFYING)


class Remedy(NamedTuple):
    """A change of the model's own settings that gives it more capacity, or less."""

    cures: Literal["high_bias", "high_variance"]
    why: str
    changes: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Family:
    spec: type[ModelSpec]
    """Its fields and defaults are the keys and defaults of `model.*`."""
    tasks: tuple[Task, ...]
    fit: Callable[[FitRequest[Any], Sequence[PenaltySpec]], Iterable[Fit]]
    """Gives a fit for each penalty. They come strongest first."""
    flexibility: float
    """Orders the families from the simplest: 0 for linear models, 2 for kernels, 3 for networks."""
    default_optimizer: Callable[[Task, Any, Examples], str]
    """(task, spec, examples) → what `optimizer=auto` takes, or the name of the family's own method."""
    offers: tuple[Structure, ...] = ()
    """What its objective gives an optimizer. It is empty for a family with a method of its own."""
    paced_optimizer: str = "gradient_descent"
    """What `optimizer=auto` takes when it is given a learning rate."""
    needs_l2: bool = False
    shares_work: bool = False
    """Whether fits for several λ are quicker together than apart."""
    takes_sparse: bool = False
    fit_folds: Callable[[Sequence[FitRequest[Any]], PenaltySpec], list[Fit]] | None = None
    """Fits the folds of an average together, for a family that would otherwise set rows aside to stop."""
    takes_monotone: bool = False
    """Whether its fit honours the request's `monotone`."""
    turns_back: bool = False
    """Whether its scores would turn back beyond a feature's training range, and so must level off there."""
    linear: bool = False
    """Whether its scores are b + XW."""
    one_model: bool = False
    """Whether it is there to be read, as a linear model is, so that an average of its folds would not do."""
    size: Callable[[Any], float] = lambda spec: 0
    """Orders this family's specs from the simplest, as a network's count of units does."""
    remedies: Callable[[Any, int, bool], Iterable[Remedy]] = lambda spec, features, z_scored: ()
    """(spec, the number of features, whether they are z-scored) → the likeliest remedy first."""

    @property
    def is_read(self) -> bool:
        return self.linear or self.one_model

    def complexity(
        self, spec: ModelSpec, evidence: Evidence, features: int, outputs: int = 1
    ) -> tuple[float, ...]:
        """Sorts the simpler family first, then fewer weights on the features, then the smaller model."""
        weights = min(features * outputs, evidence.figures.get("nonzero_weights", math.inf))
        return self.flexibility, weights, self.size(spec)


ESTIMATOR = Family(
    spec=EstimatorSpec,
    tasks=EVERY_TASK,
    fit=lambda request, penalties: (),
    flexibility=10,
    default_optimizer=lambda task, spec, examples: "",
)
"""What is taken to hold of a user's own estimator. It has no name here, and `thetalab.external` fits it."""


@cache
def families_by_name() -> dict[str, Family]:
    files = (import_module(f"{__package__}.{name}") for name in part_names(__package__, "FAMILIES"))
    families = [family for file in files for family in file.FAMILIES]
    return {family.spec.name: family for family in sorted(families, key=lambda each: each.flexibility)}


def family_names() -> list[str]:
    """Every model's name but `auto`, the simplest first."""
    return [name for name in families_by_name() if name != "auto"]


def find_family(name: str) -> Family:
    if name not in families_by_name():
        raise UserError(f"There is no model {name!r}. {did_you_mean(name, families_by_name())}")
    return families_by_name()[name]


def family_of(spec: ModelSpec) -> Family:
    return ESTIMATOR if isinstance(spec, EstimatorSpec) else find_family(spec.name)


def resolve_model(name: str, task: Task) -> str:
    """`auto` is the linear model that suits the task."""
    return {"regression": "linear", "multiclass": "softmax"}.get(task, "logistic") if name == "auto" else name


def spec_type(name: str) -> type[ModelSpec]:
    return find_family(name).spec


def model_spec(name: str = "auto", **keys: Any) -> ModelSpec:
    return spec_type(name)(**keys)
