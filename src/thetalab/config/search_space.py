"""What `thetalab fit` may try, from conf/search.yaml."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.config.overrides import read_yaml
from thetalab.config.record import Overrides
from thetalab.config.released_files import is_released_copy
from thetalab.config.sections import EffortName

Bounds = tuple[float, float]
Measure = Literal[
    "rows",
    "features",
    "numeric",
    "text",
    "outputs",
    "imbalance",
    "skew",
    "counts",
    "ordered",
    "in_time",
    "may_grow",
]


@dataclass(frozen=True)
class Shape:
    """What the choice of candidates depends on."""

    task: Task
    rows: int
    features: int
    """Before any expansion. A category gives several, and a text a great many."""
    numeric: int
    text: int = 0
    """How many of the features are sparse, as those of a text are."""
    outputs: int = 1
    imbalance: float = 1.0
    """The rows of the largest class for each row of the smallest."""
    skew: float = 0.0
    """Of a target that is never negative; otherwise 0."""
    counts: bool = False
    ordered: bool = False
    in_time: bool = False
    may_grow: bool = False
    """Whether the target is a series in time that is never negative, and so may change by a steady factor."""


@dataclass(frozen=True)
class Candidate:
    settings: Overrides
    ranges: dict[str, list[float]] = field(default_factory=dict)
    finish: Overrides = field(default_factory=dict)
    tasks: tuple[Task, ...] = ()
    when: dict[Measure, Bounds] = field(default_factory=dict)
    tier: int = 1
    """An effort tries the tiers up to its own, and a budget goes on to the later ones."""
    choices: dict[str, list[Any]] = field(default_factory=dict)
    """Once a budget has gone through every tier, it tries these at random in place of the settings."""

    def varied(self, rng: np.random.Generator) -> "Candidate":
        drawn = {key: values[rng.integers(len(values))] for key, values in self.choices.items()}
        return replace(self, settings=self.settings | drawn)

    def suits(self, shape: Shape) -> bool:
        return all(low <= getattr(shape, name) < high for name, (low, high) in self.when.items())


@dataclass(frozen=True)
class Effort:
    below_rows: float
    folds: int
    survivors: list[int]
    refit_folds: int | None = None
    """Those of the final model, if it is to have more than the search."""
    up_to: EffortName = "thorough"
    """The line serves this effort and the lesser ones."""
    tiers: int = 1
    settings: Overrides = field(default_factory=dict)
    """For every candidate, unless it has its own."""


@dataclass(frozen=True)
class Extension:
    """How a range grows where its best value is at an edge."""

    factor: float
    limits: Bounds


@dataclass(frozen=True)
class SearchSpace:
    __pydantic_config__ = ConfigDict(extra="forbid")

    effort: list[Effort]
    steps: dict[str, Extension]
    candidates: list[Candidate]

    @classmethod
    def load(cls, project: Project) -> Self:
        """The project's own, unless that is only an untouched copy of an earlier release's."""
        *own, stock = (folder / "search.yaml" for folder in project.conf_folders)
        edited = (
            path for path in own if path.exists() and not is_released_copy(project.root, "conf/search.yaml")
        )
        path = next(edited, stock)
        try:
            return TypeAdapter(cls).validate_python(deepcopy(_parsed(path, path.read_bytes())))
        except ValidationError as error:
            found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
            raise UserError(f"{path} is not a search space. {' '.join(found)}") from None

    def effort_for(self, name: EffortName, shape: Shape) -> Effort:
        rank = get_args(EffortName).index
        suited = (
            each for each in self.effort if rank(name) <= rank(each.up_to) and shape.rows < each.below_rows
        )
        return next(suited, self.effort[-1])


@lru_cache(maxsize=1)
def _parsed(path: Path, content: bytes) -> Any:
    """Parsing takes as long as a small search, so it is done again only once the content has changed."""
    return read_yaml(path)
