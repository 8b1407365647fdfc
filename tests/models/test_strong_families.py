"""What the three families that `fit` blends have in common."""

import numpy as np
import pytest
from models.samples import TASKS, fitted, rings, table

from thetalab.base.errors import UserError
from thetalab.models import model_spec

QUICK = {
    "boosted_trees": {"rounds": 60, "depth": 3, "learning_rate": 0.15},
    "tabular_network": {"hidden": (16,), "steps": 150},
    "feature_machine": {},
}
each_family = pytest.mark.parametrize("name", QUICK)


def model_of(name, task, X, Y, weights=None, **keys):
    return fitted(task, X, Y, model_spec(name, **QUICK[name] | keys), weights=weights).model


def cost(model, X, Y):
    return model.cost(model.scores(X), Y)


@each_family
@pytest.mark.parametrize("task", TASKS)
def test_it_comes_near_the_true_linear_model_on_fresh_rows(name, task):
    X, Y = table(task, m=1500)
    model, linear = model_of(name, task, X[:600], Y[:600]), fitted(task, X[:600], Y[:600]).model
    assert cost(model, X[600:], Y[600:]) < 1.3 * cost(linear, X[600:], Y[600:])


@each_family
def test_its_probabilities_of_a_curved_boundary_come_true(name):
    P = model_of(name, "binary", *rings(1000)).predict((fresh := rings(5000, seed=1))[0])
    for low, high in [(0, 0.2), (0.2, 0.8), (0.8, 1)]:
        band = (low <= P) & (high >= P)
        assert band.mean() > 0.1
        assert fresh[1][band].mean() == pytest.approx(P[band].mean(), abs=0.07)


@each_family
def test_a_seed_gives_the_same_model_again_and_another_seed_does_not(name):
    X, Y = table("multiclass")
    first, again, other = (model_of(name, "multiclass", X, Y, seed=seed).predict(X) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@each_family
def test_a_row_gets_the_same_answer_alone_as_among_others(name):
    X, Y = table("regression")
    model = model_of(name, "regression", X, Y)
    alone = np.vstack([model.predict(row[None]) for row in X[:20]])
    np.testing.assert_allclose(alone, model.predict(X)[:20], atol=1e-9)


@each_family
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_heavier_rows_count_for_more(name, task):
    X = np.random.default_rng(0).normal(size=(800, 2))
    Y = (np.arange(800) % 2.0)[:, None]
    model = model_of(name, task, X[:600], Y[:600], weights=0.2 + 1.6 * Y[:600, 0])
    assert model.predict(X[600:]).mean() == pytest.approx(0.9, abs=0.05)


@each_family
def test_the_units_of_the_target_do_not_matter(name):
    X, Y = table("regression")
    plain, large = (model_of(name, "regression", X, targets).predict(X) for targets in (Y, 2.0**70 * Y))
    np.testing.assert_allclose(large / 2.0**70, plain, atol=1e-6)


@each_family
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("rows", [2, 20])
def test_a_tiny_table_with_a_constant_column_gives_finite_answers(name, task, rows):
    X, Y = table(task)
    X[:, 0] = 7
    assert np.isfinite(fitted(task, X[:rows], Y[:rows], name).model.predict(X)).all()


@each_family
def test_a_constant_target_is_predicted(name):
    X, _ = table("regression")
    np.testing.assert_allclose(model_of(name, "regression", X, np.full((len(X), 1), 3.0)).predict(X), 3)


@each_family
def test_features_that_never_vary_give_the_share_of_the_class(name):
    X, Y = np.ones((400, 2)), (np.arange(400) % 4 == 0)[:, None] * 1.0
    np.testing.assert_allclose(model_of(name, "binary", X, Y).predict(X[:1]), 0.25, atol=0.05)


@pytest.mark.parametrize("name", ["boosted_trees", "tabular_network"])
def test_the_poisson_loss_finds_the_expected_counts(name):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 2))
    expected = np.exp(3 + 2 * X[:, :1])
    model = model_of(name, "regression", X, rng.poisson(expected) * 1.0, loss="poisson")
    assert np.median(np.abs(model.predict(X) / expected - 1)) < 0.07


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("boosted_trees", "depth", 30),
        ("boosted_trees", "bins", 100),
        ("boosted_trees", "row_share", 0),
        ("boosted_trees", "holdout", 1),
        ("tabular_network", "hidden", ()),
        ("tabular_network", "dropout", 1),
        ("feature_machine", "diagonal", 2),
        ("feature_machine", "width", 0),
    ],
)
def test_a_bad_setting_is_named(name, key, value):
    with pytest.raises(UserError, match=f"model.{key}"):
        model_spec(name, **{key: value})
