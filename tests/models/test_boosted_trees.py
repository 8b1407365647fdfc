import numpy as np
import pytest
from models.samples import fitted, table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from thetalab.diagnostics.cost_history import diagnose_training
from thetalab.models import FoldRows, OptimizerSpec, PenaltySpec, fit_folds, fit_path, model_spec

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
    assert evidence.status == "stopped_early"


@pytest.mark.slow
def test_a_long_sorted_table_is_learned_from_all_its_parts():
    (X, Y), (fresh, truth) = rules(420_000, seed=0, columns=4), rules(1000, seed=1, columns=4)
    order = X[:, 0].argsort()
    model = trees("binary", X[order], Y[order], rounds=70, depth=4, learning_rate=0.15).model
    assert log_loss(truth, model.predict(fresh)) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_few_rows_beyond_an_empty_stretch_are_split_off_exactly(seed):
    rng = np.random.default_rng(seed)
    way = rng.choice([0, 1, -1], 3000, p=[0.97, 0.015, 0.015])
    X = rng.normal(size=(3000, 2)) + np.outer(way * rng.uniform(60, 100, 3000), [1, 0])
    Y = (rng.random(3000) < np.where(way == 1, 0.97, 0.003))[:, None] * 1.0
    P = trees("binary", X, Y).model.predict(np.array([[-80, 0], [2.5, 0], [3.5, 0], [60, 0], [500, 0]]))[:, 0]
    assert P[:3].max() < 0.05
    assert P[3:].min() > 0.8


@pytest.mark.parametrize(("rounds", "verdict"), [(10, "not_converged"), (150, None)])
def test_reaching_the_cap_is_said_and_is_a_fault_only_while_held_out_rows_improve(rounds, verdict):
    X = np.random.default_rng(0).normal(size=(2000, 3))
    evidence = trees("regression", X, X.sum(axis=1, keepdims=True), rounds=rounds).evidence
    assert (evidence.status, evidence.iterations) == ("out_of_iterations", rounds)
    diagnosis = diagnose_training(evidence)
    assert (diagnosis and diagnosis.verdict) == verdict


@pytest.mark.parametrize(("depth", "rows"), [(1, 21), (4, 21), (4, 3), (14, 21)])
def test_every_walk_reaches_the_leaf_that_a_plain_loop_does(depth, rows):
    X, Y = table("multiclass", m=600)
    model = trees("multiclass", X, Y, PenaltySpec(strength=1e-3), rounds=3, depth=depth, **EXACT).model
    roots, questions, left = model.nodes
    expected = np.tile(model.intercept, (rows, 1))
    for row, root in np.ndindex(rows, len(roots)):
        node = roots[root]
        while left[node] != node:
            node = left[node] + (X[row, model.columns[questions[node]]] > model.thresholds[questions[node]])
        expected[row] += model.values[model.leaf_numbers[node]]
    np.testing.assert_allclose(model.scores(X[:rows]), expected, atol=1e-6)


def test_a_few_leaves_go_deep_where_the_gain_is_as_scikit_learns_best_first_tree_does():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 8)) * 1.0
    y = 2.0 ** np.cumprod(X, axis=1).sum(axis=1) + rng.normal(0, 0.1, 4000)
    model = trees(
        "regression",
        X,
        y[:, None],
        PenaltySpec(strength=1e-9),
        rounds=1,
        learning_rate=1,
        depth=20,
        leaves=24,
        **EXACT,
    ).model
    theirs = DecisionTreeRegressor(max_leaf_nodes=9).fit(X, y)
    assert theirs.get_depth() == 8
    assert len(model.values) <= 24
    assert np.std(model.predict(X)[:, 0] - y) == pytest.approx(np.std(theirs.predict(X) - y), rel=1e-3)


@pytest.mark.parametrize("task", ["regression", "binary", "multilabel"])
@pytest.mark.parametrize("keys", [{}, {"depth": 12, "leaves": 30}])
def test_monotone_features_move_every_score_one_way_in_every_row(task, keys):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3))
    Y = np.c_[X[:, 0] + 2 * np.sin(3 * X[:, 0]), X[:, 1] * X[:, 2]] - X[:, 1:2] + rng.normal(size=(800, 2))
    Y = {"regression": Y, "binary": 1.0 * (Y[:, :1] > 0), "multilabel": 1.0 * (Y > 0)}[task]
    spec = model_spec("boosted_trees", rounds=30, learning_rate=0.3, holdout=0, **keys)
    [fit] = fit_path(task, X, Y, spec, OptimizerSpec(), [PenaltySpec()], monotone=np.array([1, -1, 0]))
    for column, sign in ((0, 1), (1, -1)):
        moved = np.tile(X[:50], (81, 1, 1))
        moved[:, :, column] = np.linspace(-4, 4, 81)[:, None]
        steps = sign * np.diff(fit.model.scores(moved.reshape(-1, 3)).reshape(81, 50, -1), axis=0)
        assert steps.min() >= -1e-12
        assert steps.sum(axis=0).mean() > 1


@pytest.mark.slow
def test_folds_fitted_together_are_told_when_to_stop_by_the_other_folds_rows_alone():
    X, Y = table("regression", m=300)

    def models(first_held_out):
        folds = []
        for number in range(3):
            held = np.arange(300) % 3 == number
            truth = Y[held] if number else first_held_out
            folds.append(FoldRows(X[~held], Y[~held], held_out=FoldRows(X[held], truth), seed_offset=number))
        spec = model_spec("boosted_trees", rounds=60, learning_rate=0.3)
        return [
            fit.model.scores(X)
            for fit in fit_folds("regression", folds, spec, OptimizerSpec(), PenaltySpec())
        ]

    usual, spoiled = models(Y[::3]), models(-5 * Y[::3])
    np.testing.assert_array_equal(usual[0], spoiled[0])
    assert not np.allclose(usual[1], spoiled[1])
