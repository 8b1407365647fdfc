import numpy as np
from models.samples import fitted, table
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from thetalab.models import model_spec, unbounded
from thetalab.models.feature_machine import gradient_outer_product, solve
from thetalab.objectives import Examples


def kernel(U, V):
    return np.exp(-np.sqrt(cdist(U, V, "sqeuclidean") + 1e-5))


def test_the_solution_and_its_held_out_estimates_are_those_of_scikit_learns_kernel_ridge():
    X, Y = table("regression", m=30)
    K, repeats = kernel(X, X), np.linspace(0.5, 1.5, 30)
    coefficients, estimates = solve(K, Examples(X, Y, repeats=repeats), 0.1, held_out=10)

    def ridge(rows):
        return KernelRidge(alpha=0.1, kernel="precomputed").fit(K[:rows, :rows], Y[:rows], repeats[:rows])

    np.testing.assert_allclose(coefficients, ridge(30).dual_coef_, atol=1e-8)
    np.testing.assert_allclose(estimates, ridge(20).predict(K[20:, :20]), atol=1e-8)


def test_the_gradient_outer_product_matches_finite_differences():
    rng = np.random.default_rng(0)
    X, T, coefficients = rng.normal(size=(15, 4)), rng.normal(size=(4, 3)), rng.normal(size=(15, 2))
    gradients = np.array(
        [
            (kernel((X + step) @ T, X @ T) - kernel((X - step) @ T, X @ T)) @ coefficients / 2e-6
            for step in 1e-6 * np.eye(4)
        ]
    ).reshape(4, -1)
    np.testing.assert_allclose(gradient_outer_product(X, T, coefficients), gradients @ gradients.T, atol=1e-5)


def test_learning_the_distance_sees_past_idle_columns():
    X = np.random.default_rng(0).normal(size=(1000, 20))
    Y = X[:, :1] * X[:, 1:2]

    def error(rounds):
        model = fitted("regression", X[:500], Y[:500], model_spec("feature_machine", rounds=rounds)).model
        return np.mean((model.predict(X[500:]) - Y[500:]) ** 2)

    assert error(3) < 0.1 * error(0)


def test_a_long_wide_table_gives_a_model_of_the_stated_size():
    X, Y = table("binary", m=400, n=12)
    spec = model_spec("feature_machine", max_rows=100, max_rows_per_round=80, directions=5)
    assert unbounded(fitted("binary", X, Y, spec).model).landmarks.shape == (100, 5)


def test_cells_let_it_learn_from_many_more_rows_than_one_kernel_holds():
    X = np.random.default_rng(0).random((4000, 2))
    Y = np.sin(25 * X[:, :1]) * np.cos(25 * X[:, 1:])

    def error(**keys):
        spec = model_spec("feature_machine", rounds=0, max_rows_per_round=300, **keys)
        return np.std(fitted("regression", X[:3000], Y[:3000], spec).model.predict(X[3000:]) - Y[3000:])

    assert error(cell_rows=400) < 0.5 * error(max_rows=400)
