import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.models import (
    Architecture,
    FoldRows,
    OptimizerSpec,
    PenaltySpec,
    fit_folds,
    model_spec,
    unbounded,
)
from thetalab.models.tabular_network.layers import Backpropagation, Batch, forward
from thetalab.objectives import find_loss
from thetalab.optimizers import AdamW


@pytest.mark.parametrize("waves", [0, 2])
@pytest.mark.parametrize(
    ("task", "loss"),
    [("regression", "squared"), ("multilabel", "logistic"), ("multiclass", "softmax"), ("binary", "poisson")],
)
def test_each_gradient_of_a_stack_matches_finite_differences(task, loss, waves):
    rng, (X, Y) = np.random.default_rng(0), table(task, m=24)
    X, Y = X.reshape(2, 12, -1), Y.reshape(2, 12, -1)
    batch = Batch(X, X[..., [1, 3]], Y, rng.uniform(0.5, 1.5, (2, 12, 1)))
    shape = Architecture(5, np.array([1, 3]), waves, [4, 3, Y.shape[2]])
    mask = (rng.random((12, 4)) > 0.2) / 0.8

    def evaluate(theta):
        gradient = np.zeros_like(theta)
        weights, slopes = shape.unpack(theta), shape.unpack(gradient)
        run = Backpropagation(weights, slopes, find_loss(loss), 0.1, lambda _, units: mask[:, :units]).run
        return run(batch), gradient

    theta = rng.normal(0, 0.4, (2, shape.size))
    numeric = [
        (evaluate(theta + step)[0] - evaluate(theta - step)[0]) / 2e-6 for step in 1e-6 * np.eye(shape.size)
    ]
    np.testing.assert_allclose(evaluate(theta)[1].T, numeric, atol=1e-7)


def test_training_and_predicting_are_the_same_network():
    rng, (X, Y) = np.random.default_rng(0), table("regression", m=12)
    shape, loss = Architecture(5, np.array([0, 4]), 3, [4, 2]), find_loss("squared")
    theta, quantities = rng.normal(size=(1, shape.size)), X[:, [0, 4]]
    trained = Backpropagation(shape.unpack(theta), shape.unpack(0 * theta), loss, 0, lambda *_: 1)
    [cost] = trained.run(Batch(X[None], quantities[None], Y[None], np.ones((1, 12, 1))))
    assert cost == pytest.approx(loss.mean(forward(shape.unpack(theta[0]), X, quantities), Y)[0])


def stacked(widths, threads=1, **keys):
    X, Y = table("regression", m=200)
    folds = [FoldRows(X[:, :width], Y, seed_offset=at) for at, width in enumerate(widths)]
    spec = model_spec("tabular_network", hidden=(16,), steps=50, holdout=0, **keys)
    fits = fit_folds("regression", folds, spec, OptimizerSpec(), PenaltySpec(), threads=threads)
    return [fit.model.predict(fold.X) for fit, fold in zip(fits, folds, strict=True)]


def test_a_network_learns_the_same_beside_a_wider_one_as_alone():
    np.testing.assert_allclose(stacked([3, 5])[0], stacked([3])[0], atol=1e-3)


@pytest.mark.parametrize("soap", [False, True])
def test_threads_change_no_bit(soap):
    np.testing.assert_array_equal(stacked([5, 3, 4], soap=soap), stacked([5, 3, 4], threads=2, soap=soap))


def test_soap_solves_least_squares_on_correlated_inputs_far_sooner_than_adam():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + 0.03 * rng.normal(size=(200, 8))
    truth = rng.normal(size=(8, 3))

    def distance(matrices):
        theta = np.zeros((1, 24))
        optimizer = AdamW(theta, np.full_like(theta, 0.1), 0 * theta, 150, matrices)
        for _ in range(150):
            optimizer.gradient[0] = (X.T @ X @ (theta.reshape(8, 3) - truth)).ravel()
            optimizer.step()
        return np.linalg.norm(theta.reshape(8, 3) - truth)

    assert distance(lambda flat: [flat.reshape(1, 8, 3)]) < 0.2 * distance(lambda flat: [])


def test_adam_moves_at_its_learning_rate_down_a_steady_slope():
    theta = np.zeros(2)
    optimizer = AdamW(theta, np.array([0.1, 0.2]), np.zeros(2), steps=1000)
    for _ in range(1000):
        optimizer.gradient[:] = 5.0, -0.01
        optimizer.step()
    # The cosine averages a half, and the warm-up loses half of the first 50 steps.
    np.testing.assert_allclose(theta, [-0.1 * 475, 0.2 * 475], rtol=0.005)


def test_the_scales_of_idle_columns_fade():
    X = np.random.default_rng(0).normal(size=(1000, 10))
    spec = model_spec("tabular_network", hidden=(32,), waves=0, steps=400)
    model = unbounded(fitted("regression", X, X[:, :1] * X[:, 1:2], spec).model)
    scales = np.abs(model.architecture.unpack(model.theta).scales)
    assert scales[2:].max() < 0.1 * scales[:2].min()


def test_an_overflow_is_reported_as_divergence():
    X, Y = table("regression")
    assert fitted("regression", 1e30 * X, Y, "tabular_network").evidence.status == "diverged"


def test_a_column_with_many_features_leaves_the_others_their_periodic_embedding():
    X, Y = table("regression", n=102)
    sources = [("price",), *[("note",)] * 100, ("age",)]
    fit = fitted("regression", X, Y, model_spec("tabular_network", steps=5), sources=sources)
    architecture = unbounded(fit.model).architecture
    assert architecture.waves == 8
    assert {0, 1, 101} < set(architecture.quantities)
    assert fit.evidence.status == "completed"
