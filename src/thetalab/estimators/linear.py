"""Linear and logistic regression."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from thetalab.base.arrays import Floats, Task
from thetalab.estimators.base import Classifier, ClassWeight, Descending, Regressor
from thetalab.models.values import require_one_of


@dataclass(repr=False, eq=False)
class LinearRegression(Regressor, Descending):
    """Least squares, with one target or several. `strength` is λ, and scikit-learn's Ridge `alpha`."""

    _: KW_ONLY
    fit_intercept: bool = True

    def _model_name(self, task: Task) -> str:
        return "linear"

    @property
    def coef_(self) -> Floats:
        weights: Floats = self.model_.weights
        return weights[:, 0] if self._one_target else weights.T

    @property
    def intercept_(self) -> "float | Floats":
        intercept: Floats = self.model_.intercept
        return float(intercept[0]) if self._one_target else intercept


@dataclass(repr=False, eq=False)
class LogisticRegression(Classifier, Descending):
    """Logistic, softmax or one-vs-all regression. `strength` is λ, and scikit-learn's 1/C."""

    _: KW_ONLY
    fit_intercept: bool = True
    multiclass: Literal["softmax", "one_vs_all"] = "softmax"
    class_weight: ClassWeight = None

    def _model_name(self, task: Task) -> str:
        require_one_of("multiclass", self.multiclass, ["softmax", "one_vs_all"])
        return self.multiclass if task == "multiclass" else "logistic"

    @property
    def coef_(self) -> Floats:
        weights: Floats = self.model_.weights
        return weights.T

    @property
    def intercept_(self) -> Floats:
        intercept: Floats = self.model_.intercept
        return intercept
