import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.models import OptimizerSpec, PenaltySpec, fit_path, model_spec, shares_work

STRENGTHS = (1, 30, 0.1, 3, 0.3)


def path_and_separate_fits(task, model, optimizer, penalties):
    X, Y = table(task)
    path = fit_path(task, X, Y, model, optimizer, penalties)
    return X, path, [fitted(task, X, Y, model, optimizer, penalty) for penalty in penalties]


@pytest.mark.parametrize(
    ("model", "task", "optimizer", "penalty", "tolerance"),
    [
        ("linear", "regression", "auto", "l2", 1e-12),
        ("linear", "regression", "auto", "l1", 1e-4),
        ("kernel_ridge", "regression", "auto", "l2", 1e-9),
        ("logistic", "binary", "auto", "l2", 1e-5),
        ("logistic", "binary", "auto", "elastic_net", 1e-4),
        ("softmax", "multiclass", "lbfgs", "l2", 1e-4),
        ("one_vs_all", "multiclass", "auto", "l2", 1e-5),
        ("svm_gaussian", "multiclass", "auto", "l2", 1e-2),
        ("svm_linear", "binary", "auto", "l2", 0),
        ("logistic", "binary", "gradient_descent", "l2", 0),
        ("network", "binary", "adam", "l2", 0),
    ],
)
def test_a_path_equals_separate_fits_in_the_order_given(model, task, optimizer, penalty, tolerance):
    specs = model_spec(model), OptimizerSpec(optimizer, max_iter=5 if model == "network" else None)
    X, path, separate = path_and_separate_fits(task, *specs, [PenaltySpec(penalty, s) for s in STRENGTHS])
    for ours, alone in zip(path, separate, strict=True):
        np.testing.assert_allclose(ours.model.predict(X), alone.model.predict(X), atol=tolerance, rtol=0)
        assert ours.evidence.status == alone.evidence.status
    assert shares_work(*specs) == (tolerance > 0)


def test_a_path_may_mix_penalties():
    penalties = [PenaltySpec("none"), PenaltySpec("l1", 5), PenaltySpec("l2", 5)]
    X, path, separate = path_and_separate_fits("binary", model_spec(), OptimizerSpec(), penalties)
    assert [each.evidence.optimizer for each in path] == ["newton", "proximal", "newton"]
    for ours, alone in zip(path, separate, strict=True):
        np.testing.assert_allclose(ours.model.predict(X), alone.model.predict(X), atol=1e-5)


def test_warm_starts_save_iterations():
    penalties = [PenaltySpec("l2", strength) for strength in np.logspace(-1, 1, 10)]
    _, path, separate = path_and_separate_fits("binary", model_spec(), OptimizerSpec(), penalties)
    warm, cold = (sum(each.evidence.iterations for each in fits) for fits in (path, separate))
    assert warm < 0.75 * cold


@pytest.mark.parametrize(
    "model", [model_spec(), model_spec("svm_gaussian"), model_spec("network", average=2)]
)
def test_progress_only_moves_forward(model):
    calls = []
    specs = model, OptimizerSpec(max_iter=4), PenaltySpec()
    fitted("multiclass", *table("multiclass"), *specs, on_step=lambda done, most: calls.append(done / most))
    assert calls == sorted(calls)
    assert 0 < calls[-1] <= 1
