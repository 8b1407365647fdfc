import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from thetalab.estimators import (
    KernelRidge,
    LinearRegression,
    LogisticRegression,
    NeuralNetworkClassifier,
    NeuralNetworkRegressor,
    SupportVectorClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SMALL_NETWORK = {"hidden": (8,), "max_iter": 20, "learning_rate": 0.03}


def drawn_by_row(estimator):
    """Mini-batches and calibration folds are drawn by row, so a weight and copies agree only on average."""
    if isinstance(estimator, NeuralNetworkClassifier | NeuralNetworkRegressor | SupportVectorClassifier):
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": "drawn by row" for kind in ("dense", "sparse")
        }
    return {}


@pytest.mark.slow
@parametrize_with_checks(
    [
        LinearRegression(),
        LogisticRegression(),
        LogisticRegression(multiclass="one_vs_all"),
        NeuralNetworkClassifier(**SMALL_NETWORK),
        NeuralNetworkRegressor(**SMALL_NETWORK),
        SupportVectorClassifier(kernel="linear"),
        SupportVectorClassifier(kernel="gaussian"),
        KernelRidge(),
    ],
    expected_failed_checks=drawn_by_row,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "parameter", "hopeless", "load", "score"),
    [
        (LinearRegression(), "strength", 1e6, load_diabetes, 0.45),
        (KernelRidge(), "strength", 1e6, load_diabetes, 0.4),
        (NeuralNetworkRegressor(scale_target=True, **SMALL_NETWORK), "strength", 1e6, load_diabetes, 0.4),
        (LogisticRegression(), "strength", 1e6, load_wine, 0.95),
        (NeuralNetworkClassifier(**SMALL_NETWORK), "strength", 1e6, load_wine, 0.93),
        (SupportVectorClassifier(), "sigma", 1e-3, load_wine, 0.85),
    ],
)
def test_grid_search_over_a_pipeline(estimator, parameter, hopeless, load, score):
    pipeline = make_pipeline(StandardScaler(), estimator)
    key = f"{pipeline.steps[-1][0]}__{parameter}"
    search = GridSearchCV(pipeline, {key: np.array([hopeless, 2.0])}, cv=3).fit(*load(return_X_y=True))
    assert search.best_params_ == {key: 2.0}
    assert search.best_score_ > score
