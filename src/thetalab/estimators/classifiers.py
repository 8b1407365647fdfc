"""The estimators that predict classes or labels."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.estimators.base import Classifier, ClassWeight, Descending, Layered
from thetalab.models import OutputName, PenaltySpec, require_one_of, require_positive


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

    def _takes_sparse(self) -> bool:
        return True

    @property
    def coef_(self) -> Floats:
        weights: Floats = self.model_.weights
        return weights.T

    @property
    def intercept_(self) -> Floats:
        intercept: Floats = self.model_.intercept
        return intercept


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetworkClassifier(Classifier, Layered):
    """A network for two classes, many, or several labels. `max_iter` counts epochs.

    The course's own form is `activation="sigmoid", output="independent"`.
    """

    output: OutputName = "softmax"
    class_weight: ClassWeight = None


@dataclass(repr=False, eq=False)
class SupportVectorClassifier(Classifier):
    """Hinge loss with an unpenalised intercept; for many classes, each against the rest.

    A `sigma` of None is taken from X. `predict_proba` is calibrated on held-out rows. Where a class is
    rare, it may pass 0.5 elsewhere than the margin that `predict` follows passes 0.
    """

    kernel: Literal["linear", "gaussian"] = "gaussian"
    _: KW_ONLY
    C: float = 1.0
    sigma: float | None = None
    class_weight: ClassWeight = None
    optimizer: str = "auto"
    max_iter: int | None = None
    tol: float | None = None
    random_state: int | None = 0

    def _model_name(self, task: Task) -> str:
        require_one_of("kernel", self.kernel, ["linear", "gaussian"])
        return f"svm_{self.kernel}"

    def _takes_sparse(self) -> bool:
        return self.kernel == "linear"

    def _penalty(self) -> PenaltySpec:
        require_positive("C", self.C)
        return PenaltySpec("l2", 1 / self.C)

    @property
    def intercept_(self) -> Floats:
        intercept: Floats = self.model_.margins.intercept
        return intercept

    @property
    def coef_(self) -> Floats:
        """(outputs, features), for the linear kernel."""
        weights: Floats = self.model_.margins.weights
        return weights.T

    @property
    def support_(self) -> Ints:
        """The training rows that are support vectors, for the Gaussian kernel."""
        support: Ints = self._rows_used[self.model_.margins.support]
        return support

    @property
    def dual_coef_(self) -> Floats:
        """(outputs, support vectors): y · α, for the Gaussian kernel."""
        coefficients: Floats = self.model_.margins.coefficients
        return coefficients.T
