"""The published values of the exercises in Andrew Ng's Machine Learning course."""

import json

import numpy as np
import pytest
from models.samples import fitted
from outside import outside
from scipy.io import loadmat

from thetalab.estimators import LinearRegression, LogisticRegression, SupportVectorClassifier
from thetalab.features.expansion import Polynomial
from thetalab.features.options import ScalingOptions
from thetalab.features.scaling import Scaler
from thetalab.models import LinearObjective, OptimizerSpec
from thetalab.models.network import ACTIVATIONS
from thetalab.objectives import Examples, Penalty, find_loss, gaussian_kernel, sigmoid


def checks():
    return {check["id"]: check for check in json.loads(outside("course/expected.json").read_text())["checks"]}


def read(name):
    rows = np.loadtxt(outside(f"course/{name}.csv"), delimiter=",", skiprows=1)
    return rows[:, :-1], rows[:, -1]


def read_spam(name):
    X, y = (value for key, value in sorted(loadmat(outside(f"course/{name}.mat")).items()) if key[0] != "_")
    return X, y.ravel()


def powers(X, degree):
    expansion = Polynomial(X.shape[1], degree, interactions=True)
    out = np.empty((len(X), expansion.width))
    expansion.write(X, out)
    return out


def z_scored(train, *others, ddof):
    scaler = Scaler.fit(train, ScalingOptions("zscore", ddof), unbounded=train.shape[1])
    for X in (train, *others):
        scaler.apply(X)
    return train, *others


def cost_and_gradient(loss, X, y, theta, strength=0):
    objective = LinearObjective(Examples(X, y[:, None]), find_loss(loss), Penalty(strength))
    return objective.evaluate(np.array(theta, float))


def theta_of(model):
    return np.append(model.intercept_, model.coef_)


def exercise_1():
    X, y = read("ex1data1")
    descent = LinearRegression(0, optimizer="gradient_descent", learning_rate=0.01, max_iter=1500, tol=0)
    houses = LinearRegression(0, optimizer="normal_equation").fit(*read("ex1data2"))
    return {
        "ex1.cost_zero": descent.fit(X, y).cost_history_[0],
        "ex1.cost_test": cost_and_gradient("squared", X, y, [-1, 2])[0],
        "ex1.gd_theta": theta_of(descent),
        "ex1.normal_price": houses.predict([[1650, 3]])[0],
    }


def exercise_2():
    X, y = read("ex2data1")
    at_zero, at_test = (cost_and_gradient("logistic", X, y, theta) for theta in ([0, 0, 0], [-24, 0.2, 0.2]))
    model = LogisticRegression(0, optimizer="newton").fit(X, y)
    return {
        "ex2.cost_zero": at_zero[0],
        "ex2.grad_zero": at_zero[1],
        "ex2.cost_test": at_test[0],
        "ex2.grad_test": at_test[1],
        "ex2.opt_cost": model.cost_history_[-1],
        "ex2.opt_theta": theta_of(model),
        "ex2.prob_45_85": model.predict_proba([[45, 85]])[0, 1],
        "ex2.accuracy": 100 * model.score(X, y),
    }


def exercise_2_regularized():
    X, y = read("ex2data2")
    X = powers(X, 6)
    at_zero = cost_and_gradient("logistic", X, y, np.zeros(28), strength=1)
    at_ones = cost_and_gradient("logistic", X, y, np.ones(28), strength=10)
    return {
        "ex2reg.cost_zero": at_zero[0],
        "ex2reg.grad_zero_first5": at_zero[1][:5],
        "ex2reg.cost_ones": at_ones[0],
        "ex2reg.grad_ones_first5": at_ones[1][:5],
        "ex2reg.accuracy": 100 * LogisticRegression(1).fit(X, y).score(X, y),
    }


def exercise_3():
    X, y = np.arange(1, 16).reshape(3, 5).T / 10, np.array([1.0, 0, 1, 0, 1])
    cost, gradient = cost_and_gradient("logistic", X, y, [-2, -1, 1, 2], strength=3)
    return {"ex3.toy_cost": cost, "ex3.toy_grad": gradient}


def validation_curve(ddof):
    """Rows of λ and the training, validation and test costs."""
    inputs, targets = zip(*(read(f"ex5_{part}") for part in ("train", "val", "test")), strict=True)
    parts = list(zip(z_scored(*(powers(X, 8) for X in inputs), ddof=ddof), targets, strict=True))
    curve = []
    for strength in (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10):
        model = LinearRegression(strength).fit(*parts[0]).model_
        curve.append([strength, *(model.cost(model.scores(X), y[:, None]) for X, y in parts)])
    return np.array(curve)


def exercise_5():
    cost, gradient = cost_and_gradient("squared", *read("ex5_train"), [1, 1], strength=1)
    best = [curve[curve[:, 2].argmin()] for curve in map(validation_curve, (0, 1))]
    return {
        "ex5.cost": cost,
        "ex5.grad": gradient,
        "ex5.best_lambda_ddof0": best[0][0],
        "ex5.best_lambda_ddof1": best[1][0],
        "ex5.test_error_ddof1": best[1][3],
    }


def test_the_values_that_need_no_file():
    assert exercise_3() == {
        "ex3.toy_cost": pytest.approx(2.534819, abs=1e-6),
        "ex3.toy_grad": pytest.approx([0.146561, -0.548558, 0.724722, 1.398003], abs=1e-6),
    }
    similarity = gaussian_kernel(np.array([[1.0, 2, 1]]), np.array([[0.0, 4, -1]]), sigma=2).item()
    assert similarity == pytest.approx(0.324652, abs=1e-6)
    slopes = ACTIVATIONS["sigmoid"].slope(sigmoid(np.array([-1, -0.5, 0, 0.5, 1])))
    assert slopes == pytest.approx([0.196612, 0.235004, 0.25, 0.235004, 0.196612], abs=1e-6)


@pytest.fixture(scope="module")
def spam_filter():
    return SupportVectorClassifier("linear", C=0.1).fit(*read_spam("spamTrain"))


@pytest.mark.slow
def test_every_value_marked_reproduced(spam_filter):
    ours = exercise_1() | exercise_2() | exercise_2_regularized() | exercise_3() | exercise_5()
    ours["ex6.kernel"] = gaussian_kernel(np.array([[1.0, 2, 1]]), np.array([[0.0, 4, -1]]), sigma=2).item()
    ours["ex6.spam_train_accuracy"] = 100 * spam_filter.score(*read_spam("spamTrain"))
    assert ours == {
        name: pytest.approx(check["published"], abs=check["abs_tol"], rel=0)
        for name, check in checks().items()
        if check["status"] == "reproduced"
    }


@pytest.mark.slow
def test_spam_filter_on_the_test_set(spam_filter):
    assert spam_filter.score(*read_spam("spamTest")) >= 0.985
    optimum = checks()["ex6.spam_train_accuracy"]["primal_objective"]
    assert spam_filter.cost_history_[-1] * 4000 * 0.1 == pytest.approx(optimum, rel=1e-3)


@pytest.mark.parametrize("ddof", [0, 1])
def test_unfinished_descent_on_scaled_houses(ddof):
    X, y = read("ex1data2")
    model = LinearRegression(0, optimizer="gradient_descent", learning_rate=0.01, max_iter=400, tol=0)
    model.fit(*z_scored(X, ddof=ddof), y)
    assert theta_of(model) == pytest.approx(checks()[f"ex1.multi_gd_ddof{ddof}"]["computed"])
    assert model.evidence_.status == "out_of_iterations"


@pytest.mark.parametrize("ddof", [0, 1])
def test_whole_validation_curve(ddof):
    expected = checks()[f"ex5.validation_curve_ddof{ddof}"]["computed"]
    np.testing.assert_allclose(validation_curve(ddof), expected, rtol=1e-6)


def test_the_epsilon_test_on_unscaled_exams_is_not_called_convergence():
    X, y = read("ex2data1")
    optimizer = OptimizerSpec("gradient_descent", learning_rate=0.001, tol=1e-4)
    evidence = fitted("binary", X, y[:, None], optimizer=optimizer, penalty="none").evidence
    assert evidence.cost_history[-1] == pytest.approx(0.63, abs=0.01)
    assert evidence.status == "stalled"
    assert "scale the features" in evidence.notes[0]


@pytest.mark.parametrize("optimizer", ["interior_point", "smo"])
@pytest.mark.parametrize("C", [1, 100])
def test_linear_svm_and_its_outlier(C, optimizer):
    X, y = read("ex6data1")
    model = SupportVectorClassifier("linear", C=C, optimizer=optimizer, tol=1e-6).fit(X, y)
    expected = checks()[f"ex6.linear_C{C}"]
    assert (model.predict(X) != y).sum() == expected["computed"]
    assert theta_of(model) == pytest.approx([expected["b"], *expected["w"]], rel=2e-3)


def test_gaussian_svm_on_a_winding_boundary():
    X, y = read("ex6data2")
    model = SupportVectorClassifier(C=1, sigma=0.1).fit(X, y)
    assert (model.predict(X) != y).sum() == checks()["ex6.gaussian"]["computed"]
