"""The quick ways of scoring many rows give what the plain formulas give."""

import numpy as np
import pytest

from thetalab.models import BoundedModel, Nodes, TreesModel
from thetalab.models.support.model import Model, Output
from thetalab.models.tabular_network.layers import Architecture, TabularNetworkModel, forward

COLUMNS, PLACES = 5, 9


def random_trees(rng, leaf_counts, outputs, chain=False):
    """The model, and a plain recursion over the nodes that it was made from."""
    roots, left = [], []
    for count in leaf_counts:
        roots.append(len(left))
        leaves = [len(left)]
        left.append(len(left))
        while len(leaves) < count:
            parent = leaves.pop(-1 if chain else rng.integers(len(leaves)))
            left[parent], children = len(left), [len(left), len(left) + 1]
            left += children
            leaves += children
    questions = rng.integers(COLUMNS * PLACES, size=len(left))
    columns, thresholds = np.arange(COLUMNS).repeat(PLACES), np.tile(np.arange(PLACES, dtype=float), COLUMNS)
    values = rng.normal(size=(len(left), outputs)).astype(np.float32)

    def plain(X, node):
        if left[node] == node or not len(X):
            return np.tile(values[node].astype(float), (len(X), 1))
        yes, Z = X[:, columns[questions[node]]] > thresholds[questions[node]], np.empty((len(X), outputs))
        Z[~yes], Z[yes] = plain(X[~yes], left[node]), plain(X[yes], left[node] + 1)
        return Z

    nodes = Nodes(np.array(roots, int), questions, np.array(left, int))
    scale = np.ones(outputs), np.zeros(outputs)
    model = TreesModel.of(nodes, values, (columns, thresholds), scale, Output("squared"))
    return model, lambda X: sum((plain(X, root) for root in roots), np.zeros((len(X), outputs)))


@pytest.mark.parametrize(
    ("leaf_counts", "outputs", "chain", "in_bits"),
    [
        ([], 1, False, True),
        ([1, 1], 2, False, True),
        ([2, 1, 3, 128, 129, 17, 255, 256] * 3, 1, False, True),
        ([5, 40, 33], 3, True, True),
        ([3, 257, 1], 2, False, False),
    ],
)
def test_trees_of_any_shape_give_the_leaves_of_a_plain_recursion(leaf_counts, outputs, chain, in_bits):
    rng = np.random.default_rng(0)
    model, plain = random_trees(rng, leaf_counts, outputs, chain)
    X = rng.integers(-1, PLACES + 1, (8067, COLUMNS)).astype(float)  # Many lie on a threshold.
    expected = plain(X)
    assert model.is_shallow == in_bits
    for rows in (0, 1, 63, 64, 65, len(X)):
        for order in "CF":
            np.testing.assert_allclose(
                model.scores(X[:rows].copy(order)), expected[:rows], rtol=0, atol=1e-12
            )


@pytest.mark.parametrize("waves", [0, 3])
def test_a_network_predicts_by_the_formula_that_it_was_trained_with(waves):
    rng = np.random.default_rng(0)
    shape = Architecture(4, np.array([0, 2][:waves], int), waves, [70, 5, 2])
    theta = rng.normal(size=shape.size).astype(np.float32)
    model = TabularNetworkModel(
        shape, theta.copy(), np.array([2.0, 3]), np.array([1.0, 0]), Output("squared")
    )
    weights, X = shape.unpack(theta.astype(float)), rng.normal(size=(1000, 4))
    if waves:  # At this angle the tangent of its half has a pole.
        X[0, 0] = (np.pi - weights.phases[0, 0]) / weights.frequencies[0, 0]
    expected = forward(weights, X, X[:, shape.quantities]) * [2, 3] + [1, 0]
    np.testing.assert_allclose(model.scores(X), expected, rtol=1e-10, atol=1e-10)
    np.testing.assert_array_equal(model.theta, theta)


def test_only_the_values_beyond_a_bound_are_levelled_off():
    class Features(Model):
        def scores(self, X):
            return X

    model = BoundedModel(Features(), -np.ones(3), np.ones(3), np.array([1.0, 2, 3]), np.full(3, np.inf))
    X = np.array([[0.5, 4, 0], [-1, 0.25, -2]])
    expected = [[0.5, 1 + 2 * np.tanh(3 / 2), 0], [-1, 0.25, -1 - 3 * np.tanh(1 / 3)]]
    np.testing.assert_allclose(model.scores(X), expected, rtol=1e-15)
