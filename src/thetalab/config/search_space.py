"""What `thetalab fit` may try, from conf/search.yaml."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError
from thetalab.config.overrides import Overrides, read_yaml
from thetalab.models.families import find_family, resolve_model

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    """What the choice of candidates depends on."""

    task: Task
    rows: int
    features: int
    """Before any expansion. A category gives several."""
    numeric: int
    imbalance: float = 1.0


@dataclass(frozen=True)
class Candidate:
    settings: Overrides
    ranges: dict[str, list[float]] = field(default_factory=dict)
    finish: Overrides = field(default_factory=dict)
    tasks: tuple[Task, ...] = ()
    when: dict[Literal["rows", "features", "numeric", "imbalance"], Bounds] = field(default_factory=dict)

    def model_for(self, task: Task) -> str:
        return resolve_model(self.settings.get("model", "auto"), task)

    def can_fit(self, task: Task) -> bool:
        return task in find_family(self.model_for(task)).tasks and task in (self.tasks or [task])

    def suits_size(self, shape: Shape) -> bool:
        return all(low <= getattr(shape, name) < high for name, (low, high) in self.when.items())


@dataclass(frozen=True)
class Effort:
    below_rows: float
    folds: int
    survivors: list[int]


@dataclass(frozen=True)
class Step:
    factor: float
    limits: Bounds


@dataclass(frozen=True)
class SearchSpace:
    __pydantic_config__ = ConfigDict(extra="forbid")

    effort: list[Effort]
    steps: dict[str, Step]
    candidates: list[Candidate]

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            space = TypeAdapter(cls).validate_python(read_yaml(path))
        except ValidationError as error:
            found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
            raise UserError(f"{path} is not a search space. {' '.join(found)}") from None
        for candidate in space.candidates:
            _require_known(candidate.settings.get("model", "auto"))
        return space

    def effort_for(self, shape: Shape) -> Effort:
        return next((effort for effort in self.effort if shape.rows < effort.below_rows), self.effort[-1])

    def candidates_for(self, shape: Shape, models: list[str]) -> list[Candidate]:
        """Those that suit the table. A model that the user names is tried whatever the table's size."""
        able = [candidate for candidate in self.candidates if candidate.can_fit(shape.task)]
        if not models:
            return [candidate for candidate in able if candidate.suits_size(shape)]
        chosen = []
        for name in dict.fromkeys(resolve_model(_require_known(name), shape.task) for name in models):
            own = [candidate for candidate in able if candidate.model_for(shape.task) == name]
            borrowed = [replace(first, settings=first.settings | {"model": name}) for first in able[:1]]
            chosen += [candidate for candidate in own if candidate.suits_size(shape)] or own[-1:] or borrowed
        return chosen


def _require_known(model: str) -> str:
    return find_family(model).spec.name
