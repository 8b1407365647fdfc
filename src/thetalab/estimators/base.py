"""What the estimators share: from scikit-learn's parameters and labels to `fit_path`'s, and back."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError
from thetalab.models import ActivationName, OptimizerSpec, PenaltySpec, fit_path, spec_type, unbounded

ClassWeight: TypeAlias = Literal["balanced"] | dict[Any, float] | None


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A parameter that has the name of a field of the specs fills that field."""

    model_: Any

    def _model_name(self, task: Task) -> str:
        raise NotImplementedError

    def _takes_sparse(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse()
        return tags

    def _penalty(self) -> PenaltySpec:
        return PenaltySpec(vars(self).get("penalty", "l2"), **self._parameters_of(PenaltySpec))

    def _parameters_of(self, spec: type) -> dict[str, Any]:
        names = {field.name for field in fields(spec)}
        return {name: value for name, value in vars(self).items() if name in names}

    def _training_arrays(self, X: ArrayLike, y: ArrayLike, **checks: bool) -> tuple[Floats, NDArray[Any]]:
        # `fit_path` finds NaN and infinity without a pass of its own over X.
        takes = {"accept_sparse": "csr", "dtype": (np.float64, np.float32), "ensure_all_finite": False}
        arrays: tuple[Floats, NDArray[Any]] = validate_data(self, X, y, multi_output=True, **takes, **checks)
        return arrays

    def _fit(self, task: Task, X: Floats, Y: Floats, weights: Any, **settings: Any) -> None:
        parameters = vars(self)
        seed = parameters.get("random_state", 0)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        spec = spec_type(self._model_name(task))
        model = spec(seed=int(seed), **self._parameters_of(spec) | settings)
        optimizer = OptimizerSpec(parameters.get("optimizer", "auto"), **self._parameters_of(OptimizerSpec))
        (result,) = fit_path(task, X, Y, model, optimizer, [self._penalty()], weights=weights)
        evidence = result.evidence
        if evidence.status == "diverged":
            raise UserError(evidence.notes[0].replace("optimizer.", ""))
        # Whoever asks for every iteration with tol=0 needs no telling that they ran out.
        for note in evidence.notes if optimizer.tol != 0 else ():
            warnings.warn(note.replace("optimizer.", ""), ConvergenceWarning, stacklevel=3)
        self._rows_used = np.arange(len(Y)) if weights is None else np.flatnonzero(np.asarray(weights))
        self.model_, self.evidence_ = unbounded(result.model), evidence
        self.cost_history_, self.n_iter_ = evidence.cost_history, evidence.iterations

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        rows: Floats = validate_data(
            self, X, accept_sparse=self._takes_sparse() and "csr", dtype=np.float64, reset=False
        )
        return rows


@dataclass(repr=False, eq=False)
class Descending(Estimator):
    """The parameters of every model that has a gradient. None leaves one at the optimizer's default."""

    strength: float = 1.0
    _: KW_ONLY
    penalty: str = "l2"
    l1_ratio: float = 0.5
    optimizer: str = "auto"
    learning_rate: float | Literal["auto"] | None = None
    max_iter: int | None = None
    tol: float | None = None
    batch_size: int | None = None
    momentum: float | None = None
    check_gradient: bool = False
    random_state: int | None = 0


@dataclass(repr=False, eq=False, kw_only=True)
class Layered(Descending):
    """The parameters of both kinds of network."""

    hidden: int | Sequence[int] = (64,)
    activation: ActivationName = "relu"
    early_stopping: bool = False
    patience: int = 10
    average: int = 1

    def _model_name(self, task: Task) -> str:
        return "network"

    def _parameters_of(self, spec: type) -> dict[str, Any]:
        parameters = super()._parameters_of(spec)
        if "hidden" in parameters:
            parameters["hidden"] = tuple(np.atleast_1d(self.hidden).tolist())
        return parameters


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows, targets = self._training_arrays(X, y, y_numeric=True)
        self._one_target = targets.ndim == 1
        self._fit("regression", rows, targets.reshape(len(targets), -1), sample_weight)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        values: Floats = self.model_.predict(rows)
        return values[:, 0] if self._one_target else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """y is a vector of labels, or a 0/1 matrix with a column per label."""

    class_weight: ClassWeight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows, labels = self._training_arrays(X, y)
        Y = self._encode(labels)
        self._fit(self._task, rows, Y, sample_weight, class_weight=self._weight_per_class())
        return self

    def _encode(self, labels: NDArray[Any]) -> Floats:
        self._task: Task
        if labels.ndim == 2 and labels.shape[1] > 1:
            self._task, self._label_type = "multilabel", labels.dtype
            self.classes_ = np.arange(labels.shape[1])
            return labels.astype(np.float64)
        labels = column_or_1d(labels, warn=True)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise UserError(f"y has only one class, {self.classes_[0]}. A classifier needs at least two.")
        self._task = "binary" if len(self.classes_) == 2 else "multiclass"
        columns = self.classes_[1:] if self._task == "binary" else self.classes_
        one_hot: Floats = (labels[:, None] == columns).astype(np.float64)
        return one_hot

    def _weight_per_class(self) -> str | tuple[float, ...] | None:
        if not isinstance(self.class_weight, dict):
            return self.class_weight
        classes = [0, 1] if self._task == "multilabel" else self.classes_.tolist()
        weights = tuple(self.class_weight.get(label, 1.0) for label in classes)
        unknown = self.class_weight.keys() - set(classes)
        # A class may be absent from one fold of a cross-validation, so long as the rest are covered.
        if unknown and not self.class_weight.keys() >= set(classes):
            raise UserError(f"class_weight names {sorted(unknown)}, but the classes are {classes}.")
        return weights

    def decision_function(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        scores: Floats = self.model_.scores(rows)
        return scores[:, 0] if self._task == "binary" else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        P: Floats = self.model_.predict(rows)
        return np.hstack([1 - P, P]) if self._task == "binary" else P

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self.decision_function(X)
        if self._task == "multilabel":
            return (scores > 0).astype(self._label_type)
        chosen = (scores > 0).astype(int) if self._task == "binary" else scores.argmax(axis=1)
        labels: NDArray[Any] = self.classes_[chosen]
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
