import numpy as np
import pytest
from models.samples import fitted
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import log_loss

from thetalab.models import PenaltySpec, model_spec


def forest(task, X, Y, penalty="l2", weights=None, **keys):
    return fitted(task, X, Y, model_spec("forest", **keys), penalty=penalty, weights=weights).model


def hills(m, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((m, 6))
    return X, np.sin(6 * X[:, 0]) + 3 * X[:, 1] * X[:, 2] + rng.normal(0, 0.2, m)


def test_its_error_on_fresh_rows_is_that_of_scikit_learns_extra_trees():
    (X, y), (fresh, truth) = hills(1000, 0), hills(1000, 1)
    theirs = ExtraTreesRegressor(40, max_features=0.5, random_state=0).fit(X, y).predict(fresh)
    ours = forest("regression", X, y[:, None], trees=40).predict(fresh)[:, 0]
    assert np.std(ours - truth) < 1.1 * np.std(theirs - truth)


def test_its_probabilities_are_as_good_as_scikit_learns_and_never_rule_a_class_out():
    (X, y), (fresh, truth) = hills(1000, 0), hills(1000, 1)
    y, truth = np.digitize(y, [0, 1.5]), np.digitize(truth, [0, 1.5])
    theirs = ExtraTreesClassifier(40, max_features=0.5, random_state=0).fit(X, y).predict_proba(fresh)
    ours = forest("multiclass", X, np.eye(3)[y], PenaltySpec(strength=1e-9), trees=40).predict(fresh)
    assert ours.min() > 1e-5
    assert log_loss(truth, ours) < 1.1 * log_loss(truth, theirs)


def test_without_a_penalty_it_gives_back_its_training_targets():
    X, y = hills(200, 0)
    model = forest("regression", X, y[:, None], PenaltySpec(strength=1e-9), trees=5)
    np.testing.assert_allclose(model.predict(X)[:, 0], y, atol=1e-4)


def test_copies_that_disagree_get_their_weighted_mean():
    X, Y = np.repeat([[0.0], [1.0]], 2, axis=0), np.array([[0.0], [4.0], [10.0], [20.0]])
    model = forest("regression", X, Y, PenaltySpec(strength=1e-9), np.array([3.0, 1, 1, 4]), trees=3)
    np.testing.assert_allclose(model.predict(X)[:, 0], [1, 1, 18, 18], atol=1e-4)


@pytest.mark.parametrize("least", [3, 20])
def test_no_leaf_has_fewer_rows_than_asked(least):
    X, y = hills(300, 0)
    predictions = forest("regression", X, y[:, None], trees=1, min_rows=least).predict(X)
    counts = np.unique(predictions, return_counts=True)[1]
    assert least <= counts.min() < 2 * least
