"""What a trial leaves behind: a Result, or a Failure."""

from dataclasses import dataclass, field
from typing import NamedTuple

from thetalab.base.arrays import Floats, State
from thetalab.base.codec import stored
from thetalab.config.record import ConfigRecord, Overrides
from thetalab.data.target import Target
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.diagnostics.reference import QuickFit
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.models import ESTIMATOR, Evidence, Family, find_family
from thetalab.predictor import Member, Predictor
from thetalab.training.cross_fit import CrossFit

OUT_OF_TIME = "The budget ran out before the refit on all rows."


@stored
class BeforeCosts(NamedTuple):
    """A model's predictions before the calibration that the costs of mistakes bring with them."""

    outputs: Floats
    train_cost: float


@stored
@dataclass(frozen=True)
class BlendMember:
    model_name: str
    settings: Overrides
    weight: float
    val_cost: float
    """Of this member alone."""
    is_estimator: bool = False


@stored
@dataclass(frozen=True)
class SearchOutcome:
    config: ConfigRecord
    """The `model=search` that gives this very model again."""
    test: Scorecard
    """Of the chosen trial's model, which had not seen those rows."""
    out_of_fold: Predictions
    """The final model's own."""
    judged_members: list[BlendMember]
    """With the weights that they had in the trial."""
    problem: str = ""
    """Why the final model is the trial's, and not one that learned from every row."""


@stored
@dataclass(frozen=True, kw_only=True)
class Result:
    config: ConfigRecord
    model_name: str
    metric: Metric
    target: Target
    comparable: str
    """Equal for runs that were validated on the same rows of the same data."""
    test_rows: str
    """Equal for runs that hold back the same rows."""
    train_rows: int
    """Those of one fit. With bagging, each fold's model has this many."""
    features: int
    complexity: tuple[float, ...]
    """Less is simpler: the family first, then its size, then a larger λ."""
    members: list[BlendMember]
    """Empty unless it is a blend."""
    evidence: Evidence
    train: dict[str, float]
    val: Scorecard
    thresholds: list[float]
    curves: dict[str, LearningCurve] = field(default_factory=dict)
    """Learning curves, by score: `cost`, the headline metric, and log loss or RMSE."""
    quick_fit: QuickFit | None = None
    before_costs: BeforeCosts | None = None
    leaks: list[str]
    warnings: list[str]
    notes: list[str]
    seconds: float | None
    shared: bool
    search: SearchOutcome | None = None
    """Present for the final model of a search. Its members and thresholds are then the final model's."""

    @property
    def score(self) -> float:
        return self.val.scores[self.metric]

    @property
    def cost_metric(self) -> Metric:
        """Log loss, RMSE or a deviance, by which models of any family compare."""
        return self.val.predictions.cost_metric

    @property
    def val_error(self) -> float:
        return self.val.scores[self.cost_metric]

    @property
    def family(self) -> Family:
        """That of its model. A blend has none."""
        return ESTIMATOR if self.config.is_estimator else find_family(self.model_name)

    @property
    def needs_trust(self) -> bool:
        """Whether its model holds a user's estimator."""
        return self.config.is_estimator or any(each.is_estimator and each.weight for each in self.members)

    @property
    def leader(self) -> BlendMember:
        """The member that a blend's evidence, features and curves are of: the heaviest in its trial."""
        return max(self.search.judged_members if self.search else self.members, key=lambda each: each.weight)

    @property
    def settings(self) -> Overrides:
        """Its config's, with the model that `model=auto` turned out to be."""
        return self.config.flat() | ({} if self.config.is_estimator else {"model": self.model_name})

    def summary(self) -> State:
        """What a model file says of itself. It has no ids or times, so that one config gives one file."""
        aims = {"costs": list(self.config.costs or ()), "monotone": self.config.get("training.monotone")}
        return {
            "model": self.model_name,
            "members": [
                {"model": each.model_name, "weight": each.weight} for each in self.members if each.weight
            ],
            "data": self.config.data_name,
            "data_hash": self.config.hashes["data"],
            "validation": self.val.summary(self.metric),
        } | {name: aim for name, aim in aims.items() if aim}


@stored
@dataclass(frozen=True)
class Failure:
    config: ConfigRecord
    message: str
    evidence: Evidence | None = None
    """Present when training began and diverged."""


Outcome = Result | Failure


@stored
@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    predictor: Predictor | None = None
    cross_fit: CrossFit | None = None
    """What a blend needs of this trial to take it as a member."""

    @property
    def members(self) -> tuple[Member, ...]:
        return self.predictor.members if self.predictor else ()
