"""The sections of a config: the type of each, and so its keys and their defaults."""

from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, Literal, get_type_hints

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.config.record import TARGET
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.evaluation.options import Metric, ThresholdRule
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.models import ModelSpec, OptimizerSpec, PenaltySpec, optimizer_keys, penalty_keys, spec_type
from thetalab.models.specs import WithLoss

BLEND, SEARCH = "blend", "search"

EffortName = Literal["quick", "standard", "thorough"]


@dataclass(frozen=True)
class BlendSpec(ModelSpec):
    """Several models whose predictions are averaged, with weights learned out of fold."""

    name: str = BLEND
    members: tuple[dict[str, Any], ...] = ()
    """The overrides that make each member of the blend's own config."""

    def __post_init__(self) -> None:
        if not self.members:
            raise UserError("model=blend needs model.members, such as [{model: auto}, {model: network}].")
        for key in (key for member in self.members for key in member):
            if key.partition(".")[0] in ("data", "split", "evaluation", "experiment") or key in (
                "training.bagging",
                "training.monotone",
            ):
                raise UserError(f"A blend's members share their rows, so model.members cannot set {key}.")


@dataclass(frozen=True)
class SearchSpec(WithLoss):
    """The search of `thetalab fit`, whose model is the best candidate or blend, refitted on all rows."""

    name: str = SEARCH
    effort: EffortName = "standard"
    models: tuple[str, ...] = ()
    estimators: tuple[dict[str, Any], ...] = ()
    """The overrides that make each of the user's own candidates, which are tried beside `models`."""
    choose: Literal["best", "single", "simplest"] = "best"
    budget: float | None = None
    skip: tuple[int, ...] = ()
    """The numbers of the trials to leave out, counted from 0 in the order in which they are proposed."""
    further: int = 0
    """How many candidates are tried beyond those of the effort, as a budget's spare time would."""
    refit: bool | Literal["weighted"] = True
    """`weighted` refits only those members of a blend that had weight in its trial."""

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget <= 0:
            raise UserError("The budget is a number of seconds above 0.")
        if self.further < 0:
            raise UserError(f"model.further must be 0 or more, not {self.further}.")
        if not all("model" in each for each in self.estimators):
            raise UserError(
                "Each of model.estimators names a file of conf/model/, as in [{model: lightgbm}]."
            )

    @property
    def only_model(self) -> str | None:
        """The one model that is tried, if the user has named no other."""
        first, *others = {*(self.models or [None]), *(each["model"] for each in self.estimators)}
        return None if others else first


@dataclass(frozen=True)
class TrainingOptions:
    bagging: bool = False
    """With `evaluation.folds`, keep each fold's model and average them."""
    log_target: bool = False
    """Learn the logarithm of a positive target, and predict in its own units."""
    ordinal: bool = False
    """Learn the ranks of ordered classes by regression, and predict their probabilities."""
    floor: float | Literal["auto"] | None = "auto"
    """The least that a number is predicted to be."""
    balance: bool = True
    """Scale a model of counts or claims so that its training rows' predictions add up to their total."""
    monotone: dict[str, Literal["up", "down"]] = field(default_factory=dict)
    """For some columns, the only way in which the prediction may move as the column grows."""


@dataclass(frozen=True)
class PenaltyOptions(PenaltySpec):
    C: float | None = None
    """The SVM's way to give λ, which is 1/C."""

    def __post_init__(self) -> None:
        if self.C is not None:
            if self.C <= 0:
                raise UserError(f"regularization.C must be a number above 0, not {self.C!r}.")
            object.__setattr__(self, "strength", 1 / self.C)
        super().__post_init__()


@dataclass(frozen=True)
class EvaluationOptions(ThresholdRule):
    metric: Metric | None = None
    folds: int = 0
    calibrate: bool = False
    target_score: float | None = None
    curve_points: int = 5
    by: tuple[str, ...] = ()
    """The columns by whose groups the report gives the scores. They do not change the model."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds < 0 or self.folds == 1:
            raise UserError(f"evaluation.folds must be 0, or 2 and more, not {self.folds}.")
        if self.curve_points < 0:
            raise UserError(f"evaluation.curve_points must be 0 or more, not {self.curve_points}.")


@dataclass(frozen=True)
class Sections:
    data: DataOptions
    split: SplitOptions
    features: FeatureOptions
    scaling: ScalingOptions
    model: ModelSpec
    optimizer: OptimizerSpec
    regularization: PenaltyOptions
    training: TrainingOptions
    evaluation: EvaluationOptions


SECTIONS: dict[str, type] = get_type_hints(Sections)


def section_type(section: str, name: str | None) -> type:
    """Each model has a type of its own."""
    if section != "model":
        return SECTIONS[section]
    return {BLEND: BlendSpec, SEARCH: SearchSpec}.get(name or "") or spec_type(name or "auto")


def defaults_of(section: str, given: State) -> State:
    """The keys that go with a section's `name`, such as a network's, with their defaults."""
    if section == "model" and TARGET in given:
        return {"name": given.get("name"), "seed": 0, "raw_frame": None}
    defaults = _defaults(section, given.get("name"))
    if given.get("C") is not None:
        return {key: value for key, value in defaults.items() if key != "strength"}
    return defaults


@cache
def _defaults(section: str, name: str | None) -> State:
    if section in ("optimizer", "regularization"):
        name = name or str(SECTIONS[section]().name)
        return (optimizer_keys if section == "optimizer" else penalty_keys)(name)
    kind = section_type(section, name)
    defaults: State = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(kind)
    }
    name = name or defaults.get("name")
    only_for = getattr(kind, "ONLY_FOR", {})
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in (defaults | ({"name": name} if "name" in defaults else {})).items()
        if name in only_for.get(key, [name])
    }
