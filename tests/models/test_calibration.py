import numpy as np
import pytest
from models.samples import table
from sklearn.linear_model import LogisticRegression

from thetalab.models import calibrate_by_label
from thetalab.models.support.calibration import calibrate
from thetalab.objectives import find_loss


def test_without_a_prior_it_is_logistic_regression_on_the_terms():
    rng = np.random.default_rng(0)
    terms, weights = rng.normal(size=(500, 2)), rng.uniform(0.5, 2, 500)
    y = terms @ [2, 0.5] + rng.logistic(size=500) > 1
    ours = calibrate(find_loss("logistic"), terms.T[:, :, None], y[:, None] * 1.0, weights[:, None], 0)
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(terms, y, weights)
    np.testing.assert_allclose(ours.slopes.T, theirs.coef_, rtol=2e-3)
    np.testing.assert_allclose(ours.offsets, theirs.intercept_, rtol=2e-3)


@pytest.mark.parametrize(
    ("task", "loss", "stretch"), [("multilabel", "logistic", [1, 3, 0.5]), ("multiclass", "softmax", 3)]
)
def test_it_undoes_a_stretch_and_a_shift_of_the_best_scores(task, loss, stretch):
    (X, Y), loss = table(task, m=2000), find_loss(loss)
    plain = LogisticRegression(C=1e12, tol=1e-10)
    if task == "multiclass":
        Z = plain.fit(X, Y.argmax(axis=1)).decision_function(X)
    else:
        Z = np.column_stack([plain.fit(X, y).decision_function(X) for y in Y.T])
    distorted = Z * stretch + [1, 0, -2]
    calibrator = calibrate_by_label(loss, distorted, Y, np.ones((2000, 1)), 0)
    np.testing.assert_allclose(loss.predict(calibrator.scores(distorted)), loss.predict(Z), atol=2e-3)
