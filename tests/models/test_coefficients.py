import numpy as np
import pytest
from models.samples import fitted, table
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from thetalab.base.errors import UserError
from thetalab.models.coefficients import as_linear, coefficient_covariance
from thetalab.models.families import model_spec

GLM_FAMILIES = {"squared": families.Gaussian, "logistic": families.Binomial, "poisson": families.Poisson}


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("loss", GLM_FAMILIES)
def test_the_covariance_is_that_of_statsmodels(loss, weighted, fit_intercept):
    task = "multilabel" if loss == "logistic" else "regression"
    X, Y = table(task)
    X, Y = X * [1, 1e3, 1e-3, 1, 1] + [50, 0, 0, 0, 0], np.abs(Y).round() if loss == "poisson" else Y
    weights = np.random.default_rng(0).integers(1, 4, len(X)) if weighted else None
    spec = model_spec(loss=loss, fit_intercept=fit_intercept)
    model = fitted(task, X, Y, spec, penalty="none", weights=weights).model
    ours = coefficient_covariance(model, X, Y, weights, fit_intercept=fit_intercept)
    kept = slice(0 if fit_intercept else 1, None)
    for y, covariance in zip(Y.T, ours, strict=True):
        design = np.column_stack([np.ones(len(X)), X])[:, kept]
        theirs = GLM(y, design, GLM_FAMILIES[loss](), freq_weights=weights).fit(tol=1e-12)
        np.testing.assert_allclose(covariance[kept, kept], theirs.cov_params(), rtol=1e-4)


def test_only_what_the_rows_cannot_determine_has_no_standard_error():
    X, Y = table("regression")
    X = np.column_stack([X, np.eye(3)[np.arange(120) % 3], np.full(120, 0.1)])
    whole, reduced = (
        coefficient_covariance(fitted("regression", part, Y, penalty="none").model, part, Y)[0].diagonal()
        for part in (X, X[:, :7])
    )
    np.testing.assert_allclose(whole[1:6], reduced[1:6])
    assert np.isnan(whole[[0, 6, 7, 8, 9]]).all()


def test_a_softmax_is_given_no_standard_errors():
    X, Y = table("multiclass")
    with pytest.raises(UserError, match="Standard errors"):
        coefficient_covariance(fitted("multiclass", X, Y).model, X, Y)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_plain_weights_give_a_linear_svms_probabilities(task):
    X, Y = table(task)
    machine = fitted(task, X, Y, "svm_linear").model
    np.testing.assert_allclose(as_linear(machine).predict(X), machine.predict(X))
    assert as_linear(fitted(task, X, Y, "svm_gaussian").model) is None
