"""What a trial leaves behind: a Result, or a Failure."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats, Ints, State, Task
from thetalab.base.errors import UserError
from thetalab.config.schema import Config
from thetalab.data.target import Target
from thetalab.evaluation.diagnosis import LearningCurve
from thetalab.evaluation.intervals import interval
from thetalab.evaluation.metrics import baseline, scores
from thetalab.evaluation.options import Metric, default_metric, metric_label
from thetalab.models.families import resolve_model
from thetalab.models.fitting import Evidence
from thetalab.predictor.predictor import Predictor

RESULT_FILE = "result.npz"
MODEL_FILE = "model.npz"

_VERSION = 1


@dataclass(frozen=True)
class Answers:
    """A model's answers on rows that it did not learn from."""

    rows: Ints
    Y: Floats
    outputs: Floats
    decisions: Floats
    groups: Ints | None = None


@dataclass(frozen=True)
class Scorecard:
    answers: Answers
    scores: dict[str, float]
    interval: tuple[float, float]
    """Of the headline metric, as is the baseline."""
    baseline: float

    @classmethod
    def of(cls, answers: Answers, metric: Metric, task: Task, Y_train: Floats, cost: float) -> Self:
        judged = (task, answers.Y, answers.outputs, answers.decisions)
        found = scores(*judged)
        if metric not in found:
            raise UserError(
                f"{metric_label(metric)} is undefined on these {len(answers.Y)} rows, whose target does not "
                "vary. Choose another metric, or hold out more rows."
            )
        bounds = interval(metric, *judged, groups=answers.groups)
        return cls(answers, {"cost": cost} | found, bounds, baseline(metric, task, Y_train, answers.Y))

    def summary(self, metric: Metric) -> State:
        headline = {"metric": metric, "score": self.scores[metric], "interval": self.interval}
        return headline | {"baseline": self.baseline, "rows": len(self.answers.Y), "scores": self.scores}


@dataclass(frozen=True)
class Curves:
    """The learning curve, in the model's own cost and in the headline metric."""

    cost: LearningCurve
    score: LearningCurve


@dataclass(frozen=True)
class Result:
    config: Config
    target: Target
    comparable: str
    """Equal for runs that were validated on the same rows of the same data."""
    test_rows: str
    """Equal for runs that hold back the same rows."""
    train_rows: int
    features: int
    evidence: Evidence
    train: dict[str, float]
    val: Scorecard
    thresholds: list[float]
    curves: Curves | None
    leaks: list[str]
    warnings: list[str]
    notes: list[str]
    seconds: float | None
    shared: bool

    @property
    def metric(self) -> Metric:
        return metric_of(self.config, self.target.task)

    @property
    def score(self) -> float:
        return self.val.scores[self.metric]

    @property
    def model_name(self) -> str:
        return resolve_model(self.config.model.name, self.target.task)


@dataclass(frozen=True)
class Failure:
    config: Config
    message: str
    evidence: Evidence | None = None
    """Present when training began and diverged."""


Outcome = Result | Failure


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    predictor: Predictor | None = None

    def save(self, folder: Path) -> None:
        # The result goes last: where it exists, the trial is whole.
        if self.predictor:
            self.predictor.save(folder / MODEL_FILE)
        save_archive(folder / RESULT_FILE, _to_state(self.outcome))


def metric_of(config: Config, task: Task) -> Metric:
    return config.evaluation.metric or default_metric(task)


def load_outcome(folder: Path) -> Outcome:
    state = load_archive(folder / RESULT_FILE)
    if state.pop("version") > _VERSION:
        raise UserError("This run was made by a newer thetalab. Upgrade thetalab.")
    state["config"] = Config.from_state(state["config"])
    state["evidence"] = state["evidence"] and Evidence(**state["evidence"])
    if "message" in state:
        return Failure(**state)
    val, curves = state["val"], state["curves"]
    state["target"] = Target.from_state(state["target"])
    state["val"] = Scorecard(
        **val | {"answers": Answers(**val["answers"]), "interval": tuple(val["interval"])}
    )
    state["curves"] = curves and Curves(**{name: LearningCurve(**curve) for name, curve in curves.items()})
    return Result(**state)


def _to_state(outcome: Outcome) -> State:
    state = {"version": _VERSION, **asdict(outcome), "config": outcome.config.to_state()}
    return state | {"target": outcome.target.to_state()} if isinstance(outcome, Result) else state
