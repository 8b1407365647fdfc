"""The search of `thetalab.fit` as scikit-learn estimators, which write nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from thetalab.base.arrays import Floats, State
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, quoted
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.parts import FEWEST_ROWS
from thetalab.data.target import Target
from thetalab.estimators.columns import Columns, add_column
from thetalab.evaluation.options import Metric
from thetalab.fitted_model import FittedModel
from thetalab.workflows.fit_in_python import search_in_python
from thetalab.workflows.fit_options import EffortName, Preference


@dataclass(repr=False, eq=False)
class Auto(BaseEstimator):  # type: ignore[misc]
    """The parameters are keywords of `thetalab.fit`, with `settings` for its `set`."""

    effort: EffortName = "standard"
    _: KW_ONLY
    models: Sequence[str] | None = None
    estimators: Mapping[str, Any] | None = None
    raw_frame: Sequence[str] | None = None
    choose: Preference = "best"
    metric: Metric | None = None
    budget: float | None = None
    kinds: Mapping[str, str] | None = None
    monotone: Mapping[str, str] | None = None
    time_column: str | None = None
    settings: Mapping[str, Any] | None = None
    random_state: int | None = 0
    n_jobs: int | None = None

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Rows that share a value of `groups` are held out together."""
        if y is None:
            raise UserError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if groups is not None and self.time_column:
            raise UserError(
                "With time_column, the latest rows are held out, and not groups. For several series, make "
                "their name a column of X, and give settings={'split.group': COLUMN}."
            )
        columns, frame = Columns.learn(X)
        targets = self._checked(y)
        check_consistent_length(frame, targets, groups)
        if len(frame) < FEWEST_ROWS:
            raise UserError(
                f"X has {counted(len(frame), 'sample')}, and a search takes at least {FEWEST_ROWS}."
            )
        weights = None if sample_weight is None else _weights(sample_weight, len(frame))
        used = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
        table = frame.iloc[used].reset_index(drop=True)
        keywords = self._keywords() | self._add_targets(table, _target_names(y, targets), targets[used])
        if weights is not None:
            keywords["weight"] = add_column(table, "sample_weight", weights[used])
        if groups is not None:
            keywords["group"] = add_column(table, "group", pd.factorize(column_or_1d(groups))[0][used])
        elif not self.time_column:  # scikit-learn's tools take rows to be in no order, whatever their dates.
            keywords["split"] = "random"
        predictor, rows, outputs = search_in_python(table, keywords)

        self._learn_outputs(predictor.target, targets, used)
        self._columns, self.model_, self.n_features_in_ = columns, FittedModel(predictor), frame.shape[1]
        if columns.are_named:
            self.feature_names_in_ = np.array(columns.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        held_out = np.full((len(frame), outputs.shape[1]), np.nan)
        held_out[used[rows]] = outputs
        if len(weightless := np.setdiff1d(np.arange(len(frame)), used)):  # No model has learned from these.
            held_out[weightless] = self._outputs(frame.iloc[weightless])
        self.out_of_fold_ = self._shaped(held_out)
        return self

    def _keywords(self) -> State:
        own, seed = dict[str, Any](self.get_params(deep=False)), self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        # Only a report shows the learning curve.
        settings = {"evaluation.curve_points": 0} | dict(own.pop("settings") or {})
        ours = {"set": settings, "jobs": own.pop("n_jobs"), "seed": seed}
        del own["random_state"]
        return own | ours

    def _outputs(self, X: Any) -> Floats:
        """Without notes on unusual rows, of which SHAP and permutations make a great many."""
        check_is_fitted(self, "model_")
        predictor, frame = self.model_.predictor, self._columns.frame_of(X, type(self).__name__)
        table = read_like(frame, predictor.formats, predictor.layout, ReadOptions())
        for note in table.notes:
            log.warning(note)
        return predictor.outputs(table.frame)

    def _checked(self, y: ArrayLike) -> NDArray[Any]:
        raise NotImplementedError

    def _add_targets(self, table: pd.DataFrame, names: list[str], targets: NDArray[Any]) -> State:
        """Put them in the table, and give the keywords that describe them."""
        raise NotImplementedError

    def _learn_outputs(self, target: Target, targets: NDArray[Any], used: NDArray[Any]) -> None:
        raise NotImplementedError

    def _shaped(self, outputs: Floats) -> Floats:
        """The predictor's outputs as scikit-learn lays them out."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class AutoRegressor(RegressorMixin, Auto):  # type: ignore[misc]
    """Searches for the best model of one number or several, which is often a blend.

    `model_` is what `thetalab.fit` returns, and `out_of_fold_` has each row's prediction by models that did
    not learn from it.
    """

    def predict(self, X: Any) -> Floats:
        return self._shaped(self._outputs(X))

    def _checked(self, y: ArrayLike) -> NDArray[Any]:
        return np.asarray(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))

    def _add_targets(self, table: pd.DataFrame, names: list[str], targets: NDArray[Any]) -> State:
        by_name = zip(names, targets.reshape(len(targets), -1).T, strict=True)
        added = [add_column(table, name, values) for name, values in by_name]
        kinds = dict(self.kinds or {}) | dict.fromkeys(added, "numeric")
        return {"target": added, "task": "regression", "kinds": kinds}

    def _learn_outputs(self, target: Target, targets: NDArray[Any], used: NDArray[Any]) -> None:
        self._one_target = targets.ndim == 1

    def _shaped(self, outputs: Floats) -> Floats:
        return outputs[:, 0] if self._one_target else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class AutoClassifier(ClassifierMixin, Auto):  # type: ignore[misc]
    """Searches for the best classifier, which is often a blend. y is labels, or a 0/1 column for each label.

    `predict` gives the likeliest class, and the positive one of two is `classes_[1]`. `model_` is what
    `thetalab.fit` returns, and `out_of_fold_` has each row's probabilities by models that did not learn
    from it.
    """

    def predict_proba(self, X: Any) -> Floats:
        return self._shaped(self._outputs(X))

    def predict(self, X: Any) -> NDArray[Any]:
        P = self.predict_proba(X)
        return (P > 0.5).astype(self._label_type) if self._is_multilabel else self.classes_[P.argmax(axis=1)]

    def _checked(self, y: ArrayLike) -> NDArray[Any]:
        if isinstance(y, pd.Series):  # scikit-learn would make floats of pandas' Int64 and boolean.
            y = y.to_numpy()
        labels = check_array(y, dtype=None, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
        if labels.ndim == 1 or labels.shape[1] == 1:
            return np.asarray(column_or_1d(labels, warn=True))
        if not np.isin(labels, (0, 1)).all():
            raise UserError("With several columns, y must hold only 0 and 1.")
        return np.asarray(labels)

    def _add_targets(self, table: pd.DataFrame, names: list[str], targets: NDArray[Any]) -> State:
        if targets.ndim == 2:
            added = [
                add_column(table, name, own.astype(int)) for name, own in zip(names, targets.T, strict=True)
            ]
            return {"target": added, "task": "multilabel", "threshold": 0.5}
        classes = np.unique(targets).tolist()
        if len(classes) < 2:
            raise UserError(f"y has only one class, {classes[0]}. A classifier needs at least two.")
        # As categories, labels such as NA are not taken for missing values.
        target = add_column(table, names[0], pd.Categorical(targets.tolist(), classes))
        binary = {"task": "binary", "positive": classes[1], "threshold": 0.5}
        return {"target": target} | (binary if len(classes) == 2 else {"task": "multiclass"})

    def _learn_outputs(self, target: Target, targets: NDArray[Any], used: NDArray[Any]) -> None:
        self._is_multilabel, self._label_type = targets.ndim == 2, targets.dtype
        if self._is_multilabel:
            self.classes_ = self._places = np.arange(targets.shape[1])
            return
        self.classes_, learned = np.unique(targets), list(target.given_as[0].values)
        places = pd.Index(self.classes_.tolist()).get_indexer(pd.Index(learned))
        if lost := sorted(set(targets[used].tolist()) - set(self.classes_[places[places >= 0]].tolist())):
            raise UserError(
                f"The labels {quoted(map(str, lost))} are blank, or too like others. Rename them."
            )
        self._places = places

    def _shaped(self, outputs: Floats) -> Floats:
        P = np.where(np.isnan(outputs[:, :1]), np.nan, np.zeros(len(self.classes_)))
        P[:, self._places] = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
        return P

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _weights(given: ArrayLike, rows: int) -> Floats:
    weights = np.asarray(check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight"))
    if weights.shape != (rows,):
        raise UserError(f"sample_weight has the shape {weights.shape}, and X has {rows:,} rows.")
    if weights.min() < 0 or not weights.any():
        raise UserError("sample_weight may not be negative, and not all weights may be zero.")
    return weights


def _target_names(y: Any, targets: NDArray[Any]) -> list[str]:
    given = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if all(isinstance(name, str) and name.strip() for name in given):
        return given
    return ["y"] if targets.ndim == 1 else [f"y{at}" for at in range(targets.shape[1])]
