import numpy as np
import pytest
from models.samples import fitted, table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from thetalab.models import boosted_trees
from thetalab.models.families import model_spec
from thetalab.models.specs import PenaltySpec
from thetalab.models.trees.walking import walk_bits, walk_rows

EXACT = {"bins": 256, "row_share": 1, "column_share": 1, "holdout": 0}


def trees(task, X, Y, penalty="l2", weights=None, **keys):
    return fitted(task, X, Y, model_spec("boosted_trees", **keys), penalty=penalty, weights=weights)


def rules(m, seed, columns=20):
    """Two sharp rules among idle columns."""
    X = np.random.default_rng(seed).random((m, columns))
    return X, ((X[:, :1] > 0.6) & (X[:, 1:2] < 0.5) | (np.abs(X[:, 2:3] - 0.4) < 0.1)) * 1.0


@pytest.mark.parametrize("weighted", [False, True])
def test_without_sampling_each_round_is_scikit_learns_tree_on_the_residuals(weighted):
    X, Y = table("regression", m=400)
    X, y = X.round(1), Y[:, 0]
    weights = np.random.default_rng(1).uniform(0.2, 2, len(y)) if weighted else None
    expected = np.full(len(y), np.average(y, weights=weights))
    for _ in range(5):
        expected += 0.5 * DecisionTreeRegressor(max_depth=3).fit(X, y - expected, weights).predict(X)
    fit = trees(
        "regression",
        X,
        y[:, None],
        PenaltySpec(strength=1e-9),
        weights,
        rounds=5,
        depth=3,
        learning_rate=0.5,
        **EXACT,
    )
    np.testing.assert_allclose(fit.model.predict(X)[:, 0], expected, atol=1e-4)


@pytest.mark.slow
def test_it_learns_sharp_rules_under_noise_better_than_scikit_learn():
    X, Y = rules(8000, seed=0)
    Y = np.abs(Y - (np.random.default_rng(2).random(Y.shape) < 0.02))
    (X, fresh), (Y, truth) = np.split(X, [2000]), np.split(Y, [2000])
    with threadpool_limits(1):
        theirs = HistGradientBoostingClassifier(random_state=0).fit(X, Y[:, 0]).predict_proba(fresh)
    ours = trees("binary", X, Y).model.predict(fresh)
    assert log_loss(truth, ours) < log_loss(truth, theirs)


def test_the_logged_cost_is_that_of_the_trees_so_far():
    X, Y = table("multiclass")
    fit = trees("multiclass", X, Y, rounds=10, holdout=0)
    costs = fit.evidence.cost_history
    assert len(costs) == 11
    assert (np.diff(costs) < 0).all()
    assert costs[-1] == pytest.approx(fit.model.cost(fit.model.scores(X), Y), rel=1e-5)


def test_pure_noise_stops_it_early():
    rng = np.random.default_rng(0)
    evidence = trees("regression", rng.normal(size=(500, 4)), rng.normal(size=(500, 1))).evidence
    assert evidence.figures["trees"] < 30
    assert evidence.iterations < 100


def test_a_table_that_is_boosted_in_parts_is_learned(monkeypatch):
    monkeypatch.setattr(boosted_trees, "_ROWS_PER_PART", 500)
    (X, Y), (fresh, truth) = rules(2000, seed=0, columns=4), rules(1000, seed=1, columns=4)
    assert log_loss(truth, trees("binary", X, Y, rounds=100, depth=4).model.predict(fresh)) < 0.06


@pytest.mark.parametrize("depth", [1, 4, 9])
def test_both_walks_reach_the_leaf_that_a_plain_loop_does(depth):
    rng = np.random.default_rng(depth)
    answers, splits = rng.random((30, 21)) < 0.5, rng.integers(0, 30, (3, 2**depth - 1))
    expected = np.zeros((3, 21), int)
    for tree, row in np.ndindex(3, 21):
        for level in range(depth):
            if answers[splits[tree, 2**level - 1 + expected[tree, row]], row]:
                expected[tree, row] += 2**level
    np.testing.assert_array_equal(walk_rows(answers, splits), expected)
    np.testing.assert_array_equal(walk_bits(np.packbits(answers, axis=1), splits, 21), expected)
