"""What a user may choose about scoring. Standard library only, so that configs can import it."""

from dataclasses import dataclass
from typing import Literal, get_args

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean

DecisionMetric = Literal["f1", "f1_macro", "f1_micro", "precision", "recall", "accuracy"]
ProbabilityMetric = Literal["log_loss", "roc_auc", "average_precision"]
RegressionMetric = Literal["rmse", "mae", "r2"]
Deviance = Literal["poisson_deviance", "gamma_deviance", "tweedie_deviance"]
"""Twice the mean of the loss of that name. Tweedie's has the power 1.5, so that any two runs compare."""
Metric = Literal[DecisionMetric, ProbabilityMetric, RegressionMetric, Deviance]

_LABELS = {
    "cost": "loss J",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_micro": "micro F1",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "poisson_deviance": "Poisson deviance",
    "gamma_deviance": "gamma deviance",
    "tweedie_deviance": "Tweedie deviance",
}


def metrics_for(task: Task, deviance: Deviance | None = None) -> tuple[Metric, ...]:
    """Those that a run is scored by. Counts and claims have their `deviance` too."""
    if task == "regression":
        return (deviance, *get_args(RegressionMetric)) if deviance else get_args(RegressionMetric)
    return get_args(DecisionMetric) + get_args(ProbabilityMetric)


def default_metric(task: Task) -> Metric:
    return "rmse" if task == "regression" else "f1"


def cost_metric(task: Task, deviance: Deviance | None = None) -> Metric:
    """The smooth score by which models of any family are tuned, blended and diagnosed."""
    return deviance or ("rmse" if task == "regression" else "log_loss")


def as_deviance(metric: str | None) -> Deviance | None:
    """The metric, if it is a deviance."""
    return next((each for each in get_args(Deviance) if each == metric), None)


def deviance_of(loss: str) -> Deviance | None:
    return as_deviance(f"{loss.partition(':')[0]}_deviance")


def loss_of(deviance: Deviance) -> str:
    return deviance.removesuffix("_deviance")


def higher_is_better(metric: Metric) -> bool:
    return metric not in ("log_loss", "rmse", "mae", *get_args(Deviance))


def merit(metric: Metric, score: float) -> float:
    """The score, signed so that more is better."""
    return score if higher_is_better(metric) else -score


def is_bounded(metric: Metric) -> bool:
    """Whether the score lies from 0 to 1, so that no one row can make it arbitrarily bad."""
    return higher_is_better(metric) and metric != "r2"


def metric_label(metric: str) -> str:
    """The name as it is written in a sentence."""
    return _LABELS.get(metric, metric)


def check_metric(metric: str, task: Task) -> None:
    known = metrics_for(task) + (get_args(Deviance) if task == "regression" else ())
    if metric not in known:
        suggestion = did_you_mean(metric, known)
        raise UserError(f"The metric {metric!r} cannot score a {task} task. {suggestion}")


@dataclass(frozen=True)
class ThresholdRule:
    """A fixed threshold, the one that costs least, or the best F1 among those that meet the minimums."""

    threshold: float | Literal["f1"] = "f1"
    min_precision: float | None = None
    min_recall: float | None = None
    cost_fp: float | None = None
    """What a false alarm costs."""
    cost_fn: float | None = None
    """What a miss costs."""
    favour_rare: bool = False
    """With many classes, lean to the rare ones as far as that raises macro F1."""

    def __post_init__(self) -> None:
        for name, minimum in (("min_precision", self.min_precision), ("min_recall", self.min_recall)):
            if minimum is not None and not 0 < minimum <= 1:
                raise UserError(f"{name} must be above 0 and at most 1, not {minimum!r}.")
        if (self.cost_fp, self.cost_fn) != (None, None) and not (self.costs and min(self.costs) > 0):
            raise UserError(
                "Give both --cost-fp (evaluation.cost_fp), the cost of a false alarm, and --cost-fn "
                "(evaluation.cost_fn), the cost of a miss, as numbers above 0."
            )
        if self.costs and (self.has_minimum or self.threshold != "f1"):
            raise UserError(
                "Costs set the threshold by themselves. Leave out the threshold and the minimums."
            )
        if self.threshold == "f1":
            return
        if isinstance(self.threshold, str) or not 0 <= self.threshold <= 1:
            raise UserError(f"threshold must be 'f1' or a number from 0 to 1, not {self.threshold!r}.")
        if self.has_minimum:
            raise UserError(
                "A fixed threshold cannot be tuned for min_precision or min_recall. "
                "Set threshold to 'f1', or leave the minimum out."
            )

    @property
    def has_minimum(self) -> bool:
        return self.min_precision is not None or self.min_recall is not None

    @property
    def costs(self) -> tuple[float, float] | None:
        """Of a false alarm and of a miss."""
        return None if self.cost_fp is None or self.cost_fn is None else (self.cost_fp, self.cost_fn)

    def check_task(self, task: Task) -> None:
        if self.costs and task not in ("binary", "multilabel"):
            raise UserError(
                f"A {task} task has no false alarms or misses. Leave out --cost-fp and --cost-fn."
            )
