import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.models import Architecture, model_spec, unbounded
from thetalab.models.tabular_network.layers import Backpropagation, forward
from thetalab.objectives import Examples, find_loss
from thetalab.optimizers import AdamW


@pytest.mark.parametrize("waves", [0, 2])
@pytest.mark.parametrize(
    ("task", "loss"),
    [("regression", "squared"), ("multilabel", "logistic"), ("multiclass", "softmax"), ("binary", "poisson")],
)
def test_the_gradient_matches_finite_differences(task, loss, waves):
    rng, (X, Y) = np.random.default_rng(0), table(task, m=12)
    batch = Examples(X, Y, rng.uniform(0.5, 1.5, (12, 1)))
    shape = Architecture(5, np.array([1, 3]), waves, [4, 3, Y.shape[1]])
    mask = (rng.random((12, 4)) > 0.2) / 0.8

    def evaluate(theta):
        gradient = np.zeros_like(theta)
        weights, slopes = shape.unpack(theta), shape.unpack(gradient)
        run = Backpropagation(
            weights, slopes, shape.quantities, find_loss(loss), 0.1, lambda _, units: mask[:, :units]
        ).run
        return run(batch), gradient

    theta = rng.normal(0, 0.4, shape.size)
    numeric = [
        (evaluate(theta + step)[0] - evaluate(theta - step)[0]) / 2e-6 for step in 1e-6 * np.eye(shape.size)
    ]
    np.testing.assert_allclose(evaluate(theta)[1], numeric, atol=1e-7)


def test_training_and_predicting_are_the_same_network():
    rng, (X, Y) = np.random.default_rng(0), table("regression", m=12)
    shape, loss = Architecture(5, np.array([0, 4]), 3, [4, 2]), find_loss("squared")
    weights, slopes = shape.unpack(rng.normal(size=shape.size)), shape.unpack(np.zeros(shape.size))
    trained = Backpropagation(weights, slopes, shape.quantities, loss, 0, lambda *_: 1)
    assert trained.run(Examples(X, Y)) == pytest.approx(
        loss.mean(forward(weights, shape.quantities, X), Y)[0]
    )


def test_adam_moves_at_its_learning_rate_down_a_steady_slope():
    theta = np.zeros(2)
    optimizer = AdamW(theta, np.array([0.1, 0.2]), np.zeros(2), steps=1000)
    for _ in range(1000):
        optimizer.step(np.array([5.0, -0.01]))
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
