import itertools

import numpy as np
import pytest
from models.samples import TASKS, fitted, table

from thetalab.models import FoldRows, OptimizerSpec, PenaltySpec, fit_folds, model_spec, unbounded
from thetalab.models.additive.regions import Regions, Side


def uniform(m, n, seed):
    return np.random.default_rng(seed).uniform(-1, 1, (m, n))


def noisy(values, size=0.2):
    return (values + size * np.random.default_rng(9).normal(size=len(values)))[:, None]


def truth(X):
    return np.sin(3 * X[:, 0]) + (X[:, 1] > 0.3) + 2 * X[:, 2] * X[:, 3]


@pytest.fixture(scope="module")
def model():
    X = uniform(2000, 5, 0)
    return fitted("regression", X, noisy(truth(X)), "additive").model


def test_it_finds_a_curve_a_jump_and_the_one_pair_that_matters(model):
    fresh = uniform(2000, 5, 1)
    assert np.std(model.predict(fresh)[:, 0] - truth(fresh)) < 0.15
    assert set(model.pairs[0].curves) == {2, 3}
    spreads = [np.sqrt(curve.shares @ curve.scores[:, 0] ** 2) for curve in model.curves]
    np.testing.assert_allclose(spreads[:2], [np.sin(3 * fresh[:, 0]).std(), 0.477], atol=0.04)
    assert max(spreads[2:]) < 0.06


def test_contributions_are_the_shapley_values(model):
    X, references = uniform(3, 5, 2), uniform(7, 5, 3)
    expected, orders = np.zeros((5, 3, 1)), list(itertools.permutations(range(5)))

    def worth(own):
        mixed = np.where(np.isin(range(5), own), X[:, None], references)
        return model.scores(mixed.reshape(-1, 5)).reshape(3, 7, 1).mean(axis=1)

    for order, step in itertools.product(orders, range(5)):
        expected[order[step]] += (worth(order[: step + 1]) - worth(order[:step])) / len(orders)
    features, values = model.contributions(X, references)
    np.testing.assert_allclose(values, expected[features], atol=1e-12)


def test_regions_sum_their_own_rows_and_give_them_their_values():
    rng = np.random.default_rng(0)
    number, category = Side(rng.integers(0, 5, 60), 4, 5, 0), Side(rng.integers(1, 4, 60), 1, 4, 0)
    regions = Regions(60, [number, category], [(number, category)])
    x, c = number.entries, category.entries
    halves = [(x >= at) & (x < 4) for at in (1, 2, 3)] + [x == 4] + [x < at for at in (1, 2, 3)]
    flags = [c == at for at in (1, 2, 3)]
    members = np.array([x >= 0, *halves, *flags, *(a & b for a in halves for b in flags), x * (x < 4) / 3])
    by_row, values = rng.normal(size=(60, 2)), rng.normal(size=(len(members), 2))
    np.testing.assert_allclose(regions.sums(by_row, 2), [members @ by_row, members**2 @ by_row], atol=1e-5)
    np.testing.assert_allclose(regions.scores(values), members.T @ values, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_on_linear_targets_it_is_near_the_linear_model(task):
    X, Y = table(task, m=3000)
    ours, linear = (fitted(task, X[:1000], Y[:1000], name).model for name in ("additive", "auto"))
    assert ours.cost(ours.scores(X[1000:]), Y[1000:]) < 1.15 * linear.cost(linear.scores(X[1000:]), Y[1000:])


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_under_a_log_link_effects_multiply(loss):
    X, rng = uniform(3000, 2, 0), np.random.default_rng(1)
    means = 50 * np.exp(X[:, :1] + (X[:, 1:] > 0))
    Y = rng.gamma(4, means / 4) if loss == "gamma" else rng.poisson(means / 50) * 50.0
    model = fitted("regression", X, Y, model_spec("additive", loss=loss)).model
    assert np.std(np.log(model.predict(X) / means)) < 0.15
    assert model.predict(X).sum() == pytest.approx(Y.sum(), rel=0.03)


def test_rows_count_by_their_weights():
    X = uniform(1000, 2, 0)
    heavy = np.arange(1000) % 2 == 0
    Y = noisy(np.where(heavy, 1, -1) * X[:, 0])
    model = fitted("regression", X, Y, "additive", weights=np.where(heavy, 9.0, 1.0)).model
    assert np.polyfit(X[:, 0], model.predict(X)[:, 0], 1)[0] == pytest.approx(0.8, abs=0.1)


def test_a_column_is_one_curve_with_entries_for_missing_and_unseen_values():
    rng = np.random.default_rng(0)
    x, kind, missing = rng.integers(0, 9, 1500), rng.integers(0, 3, 1500), rng.random(1500) < 0.2
    X = np.column_stack([np.where(missing, 4, x), missing, np.eye(3)[kind]])
    Y = noisy(np.where(missing, -5, x) + kind)
    model = fitted("regression", X, Y, "additive", sources=[("x",)] * 2 + [("kind",)] * 3).model
    assert [curve.axis.size for curve in model.curves] == [10, 4]
    rows = np.array([[4, 0, 1, 0, 0], [4, 1, 1, 0, 0], [4, 0, 0, 0, 1], [4, 0, 0.4, 0.3, 0.3]])
    np.testing.assert_allclose(model.predict(rows)[:, 0], [4, -5, 6, 4 + kind.mean()], atol=0.15)


@pytest.mark.slow
def test_noise_gets_next_to_nothing():
    X = uniform(600, 12, 0)
    model = fitted("regression", X, noisy(np.zeros(600), 1), "additive").model
    assert model.predict(uniform(600, 12, 1)).std() < 0.12


@pytest.mark.parametrize(
    ("X", "Y"), [([[1.0]], [[2.0]]), ([[1.0]] * 6, [[1.0], [3.0]] * 3), (np.eye(4), [[2.0]] * 4)]
)
def test_with_nothing_to_learn_it_gives_the_mean(X, Y):
    np.testing.assert_allclose(
        fitted("regression", X, Y, "additive").model.predict(np.array(X)), 2, atol=1e-6
    )


def test_a_fold_does_not_learn_from_its_own_held_out_rows():
    X = uniform(600, 5, 0)
    Y, parts = noisy(truth(X)), np.arange(600) % 3

    def first_model(first_held_out, **keys):
        held = [first_held_out, Y[parts == 1], Y[parts == 2]]
        folds = [
            FoldRows(X[parts != at], Y[parts != at], held_out=FoldRows(X[parts == at], held[at]))
            for at in range(3)
        ]
        fit = fit_folds("regression", folds, model_spec("additive", **keys), OptimizerSpec(), PenaltySpec())[
            0
        ]
        return unbounded(fit.model).predict(X)

    honest = first_model(Y[parts == 0])
    assert np.std(honest[parts == 0, 0] - truth(X[parts == 0])) < 0.4
    # With pairs, these rows would also sway which pairs the other folds take.
    np.testing.assert_array_equal(*(first_model(sign * Y[parts == 0], pairs=0) for sign in (1, -1)))
