"""A trial's config: its settings as typed sections, and the hashes that make up its identity."""

import json
from dataclasses import dataclass, field, make_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.hashing import digest
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.evaluation.options import Metric, ThresholdRule
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.models.families import spec_type
from thetalab.models.fitting import check_pairing
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec


@dataclass(frozen=True)
class EvaluationOptions(ThresholdRule):
    metric: Metric | None = None
    folds: int = 0
    target_score: float | None = None
    curve_points: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds < 0 or self.folds == 1:
            raise UserError(f"evaluation.folds must be 0, or 2 and more, not {self.folds}.")
        if self.curve_points < 0:
            raise UserError(f"evaluation.curve_points must be 0 or more, not {self.curve_points}.")


@dataclass(frozen=True)
class Sections:
    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    data: DataOptions
    split: SplitOptions
    features: FeatureOptions
    scaling: ScalingOptions
    model: ModelSpec
    optimizer: OptimizerSpec
    regularization: PenaltySpec
    evaluation: EvaluationOptions


@dataclass(frozen=True)
class Config(Sections):
    choices: dict[str, str] = field(repr=False)
    """The file that was chosen in each group of conf/."""
    settings: State = field(repr=False)
    """The sections as plain values, with only the keys that the chosen files have."""
    hashes: dict[str, str] = field(repr=False)
    """Of the `data` and of the `code`."""

    @classmethod
    def validate(cls, choices: dict[str, str], settings: State, hashes: dict[str, str]) -> Self:
        penalty = _with_strength(settings["regularization"])
        adapter = _adapter(str(settings["model"].get("name")))
        try:
            sections = adapter.validate_python(settings | {"regularization": penalty})
        except ValidationError as error:
            raise UserError(_explain(error)) from None
        # Read back from the types, so that 1 and 1.0 are the same run.
        typed = adapter.dump_python(sections, mode="json")
        typed["regularization"]["C"] = float(settings["regularization"].get("C", 0))
        plain = {name: {key: typed[name][key] for key in keys} for name, keys in settings.items()}
        return cls(**vars(sections), choices=choices, settings=plain, hashes=hashes)

    @cached_property
    def identity(self) -> str:
        return digest(self.settings, self.hashes)

    def digest_of(self, *sections: str) -> str:
        """Equal for configs that agree on the data and on these sections, and so can share that work."""
        return digest(self.hashes, [self.settings[name] for name in sections])

    def check_pairing(self) -> None:
        check_pairing(self.model, self.optimizer, self.regularization, self.data.task)

    def to_state(self) -> State:
        return {"identity": self.identity, "choices": self.choices, "hashes": self.hashes, **self.settings}

    @classmethod
    def from_state(cls, state: State) -> Self:
        settings = {name: state[name] for name in Sections.__annotations__}
        return cls.validate(state["choices"], settings, state["hashes"])

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(self.to_state(), indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_state(json.loads(path.read_bytes()))


@cache
def _adapter(model: str) -> TypeAdapter[Sections]:
    return TypeAdapter(
        make_dataclass("Sections", [("model", spec_type(model))], bases=(Sections,), frozen=True)
    )


def _with_strength(penalty: dict[str, Any]) -> dict[str, Any]:
    """The SVM's C is another way to give λ."""
    if "C" not in penalty:
        return penalty
    C = penalty["C"]
    if not isinstance(C, int | float) or not 0 < C < float("inf"):
        raise UserError(f"regularization.C must be a number above 0, not {C!r}.")
    return {key: value for key, value in penalty.items() if key != "C"} | {"strength": 1 / C}


def _explain(error: ValidationError) -> str:
    """A line per setting. Pydantic reports each branch of a union apart, so those are joined."""
    expected: dict[str, list[str]] = {}
    for problem in error.errors():
        if isinstance(cause := problem.get("ctx", {}).get("error"), UserError):
            return str(cause)
        path = [str(part) for part in problem["loc"]]
        key = ".".join(path if path[1:2] in (["kinds"], ["engineered"]) else path[:2])
        wanted = problem["msg"].removeprefix("Input should be ").split(", unable to")[0]
        expected.setdefault(f"{key} cannot be {problem['input']!r}", []).append(wanted)
    return "\n".join(f"{what}. Expected: {' or '.join(wanted)}." for what, wanted in expected.items())
