"""A trial's config: its settings as typed sections, and the hashes that make up its identity."""

import json
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from thetalab.base.arrays import State, Task
from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.hashing import digest
from thetalab.config.record import TARGET, ConfigRecord
from thetalab.config.sections import SEARCH, SECTIONS, Sections, defaults_of, section_type
from thetalab.data.target import Target
from thetalab.evaluation.options import (
    Deviance,
    Metric,
    as_deviance,
    check_metric,
    default_metric,
    deviance_of,
    loss_of,
)
from thetalab.external.inspection import names_columns, require_kind
from thetalab.models import (
    ESTIMATOR,
    EstimatorSpec,
    Family,
    ModelSpec,
    check_pairing,
    find_family,
    resolve_model,
)
from thetalab.models.specs import WithLoss
from thetalab.objectives import find_loss


@dataclass(frozen=True)
class Config(Sections):
    choices: dict[str, str] = field(repr=False)
    """The file that was chosen in each group of conf/."""
    hashes: dict[str, str] = field(repr=False)
    """Of the `data` and of the `code`, and for a `search` of all else that its candidates are made from."""
    members: tuple["Config", ...] = field(default=(), repr=False)
    """For a blend, the whole config of each of `model.members`."""
    given_estimator: Any = field(default=None, repr=False, compare=False)
    """The estimator that its `model` section stands for, if that was given in Python."""

    @classmethod
    def validate(cls, choices: dict[str, str], settings: State, hashes: dict[str, str]) -> Self:
        typed = {section: _typed(section, settings[section]) for section in SECTIONS}
        return cls(**typed, choices=choices, hashes=hashes)

    @cached_property
    def record(self) -> ConfigRecord:
        """Read back from the types, so that 1 and 1.0 are the same run."""
        settings = {section: _plain(section, getattr(self, section)) for section in SECTIONS}
        identity = digest(settings, self.hashes, [member.identity for member in self.members])
        return ConfigRecord(identity, self.choices, settings, self.hashes)

    @property
    def identity(self) -> str:
        return self.record.identity

    @property
    def is_search(self) -> bool:
        return self.model.name == SEARCH

    @property
    def is_bagged(self) -> bool:
        return self.training.bagging and self.evaluation.folds > 0

    @property
    def is_estimator(self) -> bool:
        return isinstance(self.model, EstimatorSpec)

    @cached_property
    def estimator(self) -> Any:
        """The user's own, unfitted."""
        assert isinstance(self.model, EstimatorSpec)
        if self.model.definition[TARGET] is not None:
            from thetalab.config.estimators import build_estimator

            return build_estimator(self.model.name, self.model.definition)
        if self.given_estimator is None:
            raise UserError(
                f"The estimator {self.model.name!r} was given in Python, so only `thetalab.fit` can train "
                "it. To train it by a command, name it in a file in conf/model/."
            )
        return self.given_estimator

    @property
    def takes_raw_frame(self) -> bool:
        if not isinstance(self.model, EstimatorSpec):
            return False
        return names_columns(self.estimator) if self.model.raw_frame is None else self.model.raw_frame

    def digest_of(self, *sections: str) -> str:
        """Equal for configs that agree on the data and on these sections, and so can share that work."""
        return digest(
            self.hashes["data"], self.hashes["code"], [self.record.settings[name] for name in sections]
        )

    def family(self, task: Task) -> Family:
        """That of its model. A blend or a search has none."""
        if self.is_estimator:
            return ESTIMATOR
        return find_family(resolve_model(self.model.name, "regression" if self.training.ordinal else task))

    def metric(self, target: Target) -> Metric:
        """The one that was asked for, or else the deviance of a named loss or of totals over an exposure."""
        named, *others = {getattr(each.model, "loss", None) for each in self.members or [self]}
        loss = named if named and not others else target.usual_loss
        deviance = deviance_of(loss) if loss and target.task == "regression" else None
        return self.evaluation.metric or deviance or default_metric(target.task)

    def deviance(self, target: Target) -> Deviance | None:
        """If the metric is a deviance, it also tunes, blends and diagnoses, in place of the RMSE."""
        return as_deviance(self.metric(target))

    def model_for(self, target: Target) -> ModelSpec:
        """A model that names no loss takes that of the deviance or of the totals."""
        if not isinstance(self.model, WithLoss):
            return self.model
        deviance, power = self.deviance(target), self.model.power
        usual = loss_of(deviance) if deviance else target.usual_loss
        loss = self.model.loss or (None if self.training.log_target else usual)
        loss = loss if power is None else f"{loss or 'squared'}:{power}"
        return replace(self.model, loss=loss, power=None)

    def log_link_loss(self, target: Target) -> str | None:
        """The loss of its model, if that is one for counts or claims."""
        loss: str | None = getattr(self.model_for(target), "loss", None)
        return loss if loss and find_loss(loss).log_link else None

    def check(self, task: Task | None = None) -> None:
        """Refuse settings that do not go together. Some can be judged only once the task is known."""
        task = task or self.data.task
        for config in self.members or ([] if self.is_search else [self]):
            learned = "regression" if config.training.ordinal else task
            if not config.is_estimator:
                check_pairing(config.model, config.optimizer, config.regularization, learned)
            elif config.training.monotone:
                raise UserError(
                    f"The estimator {config.model.name!r} cannot be held to --monotone (training.monotone), "
                    "since thetalab does not train it itself. Leave out one or the other."
                )
            elif learned:
                require_kind(config.model.name, config.estimator, learned)
            if config.training.ordinal and task not in (None, "multiclass"):
                raise UserError(f"training.ordinal is for ordered classes, and the task is {task}.")
            if config.training.log_target and task not in (None, "regression"):
                raise UserError(f"training.log_target is for regression, and the task is {task}.")
            if config.training.bagging and config.split.name == "time":
                raise UserError(
                    "With split=time the early folds learn from few rows. Leave training.bagging out."
                )
        if task:
            self.evaluation.check_task(task)
            if self.evaluation.metric:
                check_metric(self.evaluation.metric, task)

    def check_target(self, target: Target) -> None:
        self.check(target.task)
        for config in self.members or [self]:
            if config.log_link_loss(target) and config.training.log_target:
                raise UserError("This model.loss has a log link already. Leave out training.log_target.")
        if self.evaluation.costs or self.evaluation.has_minimum:
            target.require_positive()

    def to_state(self) -> State:
        """With each section at the top, where dvc.yaml names it."""
        about = {"identity": self.identity, "choices": self.choices, "hashes": self.hashes}
        return about | self.record.settings | {"members": [member.to_state() for member in self.members]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        config = cls.validate(state["choices"], state, state["hashes"])
        return replace(config, members=tuple(map(cls.from_state, state["members"])))

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(self.to_state(), indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_state(json.loads(path.read_bytes()))


@cache
def _adapter(kind: Any) -> TypeAdapter[tuple[Any]]:
    # Pydantic takes a config for a plain dataclass only inside a container.
    strict = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(tuple[kind], config=strict)


def _typed(section: str, values: State) -> Any:
    if section == "model" and TARGET in values:
        ours = {key: values[key] for key in defaults_of(section, values)}
        kind: type = EstimatorSpec
        values = ours | {"definition": {key: values[key] for key in values if key not in ours}}
    else:
        kind = section_type(section, values.get("name"))
    try:
        return _adapter(kind).validate_python([values])[0]
    except ValidationError as error:
        raise UserError(_explain(section, error)) from None


def _plain(section: str, typed: Any) -> State:
    """The keys that its name has, and any other that a file has set."""
    if isinstance(typed, EstimatorSpec):
        own: State = json.loads(json.dumps(vars(typed)))
        definition: State = own.pop("definition")
        return own | definition
    (values,) = _adapter(typed.__class__).dump_python((typed,), mode="json")
    keys = defaults_of(section, values)
    if values.get("C") is not None:
        del values["strength"]
    return {
        key: value
        for key, value in values.items()
        if key in keys or getattr(typed, key) != getattr(type(typed), key, {})
    }


def _explain(section: str, error: ValidationError) -> str:
    """A line per setting. Pydantic reports each branch of a union apart, so those are joined."""
    expected: dict[str, list[str]] = {}
    for problem in error.errors():
        if isinstance(cause := problem.get("ctx", {}).get("error"), UserError):
            return str(cause)
        path = [section, *map(str, problem["loc"][1:])]
        key = ".".join(path if path[1:2] in (["kinds"], ["engineered"]) else path[:2])
        if problem["type"] == "unexpected_keyword_argument":
            return f"There is no setting {key}. Remove it from its file in conf/."
        wanted = problem["msg"].removeprefix("Input should be ").split(", unable to")[0]
        expected.setdefault(f"{key} cannot be {problem['input']!r}", []).append(wanted)
    return "\n".join(f"{what}. Expected: {' or '.join(wanted)}." for what, wanted in expected.items())
