import numpy as np
import pytest
from models.samples import fitted, rings, table, with_sigma
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from thetalab.models import OptimizerSpec, PenaltySpec, model_spec
from thetalab.objectives import GaussianKernel


def labels(Y):
    return Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0]


@pytest.mark.parametrize(
    ("model", "task", "rows", "C"),
    [
        ("svm_gaussian", "binary", rings(3500), 1),
        ("svm_gaussian", "binary", rings(3500, radius=2.2), 1),
        ("svm_gaussian", "binary", rings(3500, radius=2.2), 0.05),
        ("svm_gaussian", "multiclass", table("multiclass", 3500), 1),
        ("svm_linear", "binary", table("binary", 3500), 1),
        ("svm_linear", "multiclass", table("multiclass", 3500), 0.1),
    ],
)
def test_probabilities_on_new_rows_are_as_good_as_platt_scaling_by_scikit_learn(model, task, rows, C):
    (X, new_X), (Y, new_Y) = (np.split(matrix, [500]) for matrix in rows)
    ours = fitted(task, X, Y, with_sigma(model, sigma=2), penalty=PenaltySpec("l2", 1 / C)).model
    peer = SVC(kernel="linear" if model == "svm_linear" else "rbf", C=C, gamma=1 / 8)
    theirs = CalibratedClassifierCV(peer, ensemble=False).fit(X, labels(Y)).predict_proba(new_X)
    assert log_loss(labels(new_Y), ours.predict(new_X)) < 1.05 * log_loss(labels(new_Y), theirs)


def test_a_machine_that_has_memorised_noise_is_not_confident():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(300, 10)), rng.integers(2, size=(300, 1))
    model = fitted("binary", X, Y, "svm_gaussian", penalty=PenaltySpec("l2", 0.001)).model
    assert ((model.scores(X) > 0) == Y).all()
    # Calibration on the rows that it was fitted on would have made every one near certain.
    assert np.abs(model.predict(X) - 0.5).mean() < 0.1


@pytest.mark.parametrize("sigma", [1e-9, 0.05])
def test_a_narrow_kernel_has_no_overflow_and_no_slow_denormal_values(sigma):
    X, _ = rings(1100)
    K = GaussianKernel(X, sigma).block(np.arange(500))
    assert np.finfo(K.dtype).smallest_normal < K.min() <= K.max() <= 1


def test_the_likeliest_class_has_the_largest_margin():
    X, Y = table("multiclass")
    model = fitted("multiclass", X, Y, "svm_gaussian").model
    assert (model.predict(X).argmax(axis=1) == model.scores(X).argmax(axis=1)).all()


@pytest.mark.parametrize(("model", "task"), [("svm_gaussian", "binary"), ("kernel_ridge", "regression")])
def test_sigma_comes_from_the_data_and_follows_its_units(model, task):
    X, Y = table(task)
    plain, stretched = (fitted(task, scale * X, Y, model_spec(model, sigma_factor=3)) for scale in (1, 1024))
    assert plain.evidence.figures["sigma"] == pytest.approx(3 * np.sqrt(X.var(axis=0).sum() / 2))
    np.testing.assert_allclose(stretched.model.predict(1024 * X), plain.model.predict(X), atol=1e-9)


@pytest.mark.parametrize(("model", "optimizer"), [("svm_gaussian", "smo"), ("svm_linear", "interior_point")])
def test_the_duality_gap_bounds_the_distance_from_the_optimum(model, optimizer):
    X, Y = table("binary")
    rough, exact = (
        fitted("binary", X, Y, model, OptimizerSpec(optimizer, tol=tol)).evidence for tol in (0.2, 1e-8)
    )
    excess = 1 - exact.cost_history[-1] / rough.cost_history[-1]
    assert 0 < excess <= rough.figures["duality_gap"] <= 0.2
    assert (rough.status, exact.status) == ("stalled", "converged")
