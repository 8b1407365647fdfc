"""Each family's hypothesis: its scores, and then its values or probabilities."""

from collections.abc import Callable
from functools import singledispatch

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.export.arrays import Array, Trees
from thetalab.export.translation.axes import entries
from thetalab.export.translation.functions import asinh, log_sigmoid, sigmoid, softmax
from thetalab.models.additive.tables import AdditiveModel
from thetalab.models.feature_machine import ROUNDING, FeatureMachineModel
from thetalab.models.forest import ForestModel
from thetalab.models.linear import LinearModel
from thetalab.models.network import NetworkModel
from thetalab.models.support.bounded import BoundedModel
from thetalab.models.support.calibration import Calibrator
from thetalab.models.support.cells import Cells
from thetalab.models.support.kernel_model import KernelModel
from thetalab.models.support.model import Model
from thetalab.models.svm import SupportVectorModel
from thetalab.models.tabular_network.layers import TabularNetworkModel
from thetalab.models.trees.walking import Nodes, TreesModel
from thetalab.objectives import find_loss
from thetalab.objectives.losses.poisson import LARGEST_SCORE


def _expected_counts(Z: Array) -> Array:
    return Z.at_most(LARGEST_SCORE).exp()


LINKS: dict[str, Callable[[Array], Array]] = {
    "squared": lambda Z: Z,
    "logistic": sigmoid,
    "softmax": softmax,
    **dict.fromkeys(["poisson", "gamma", "tweedie"], _expected_counts),
}
"""From the scores of each loss to its predictions."""

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": sigmoid,
    "tanh": lambda Z: Z.apply(np.tanh),
    "relu": lambda Z: Z.at_least(0),
}


def predict(model: Model, X: Array) -> Array:
    Z, output = scores(model, X), model.output
    if isinstance(model, SupportVectorModel):
        Z = calibrated(model.calibrator, Z)
    if output.one_vs_all:
        return softmax(log_sigmoid(Z))
    if not (link := LINKS.get(output.loss.partition(":")[0])):
        raise UserError(f"A model with the loss {output.loss!r} cannot be exported.")
    return link(Z) * np.array(output.balance or [1.0])


def calibrated(calibrator: Calibrator, *terms: Array) -> Array:
    first, *others = (term * slopes for slopes, term in zip(calibrator.slopes, terms, strict=True))
    total: Array = sum(others, first)
    return total + calibrator.offsets


@singledispatch
def scores(model: Model, X: Array) -> Array:
    raise UserError(f"A {type(model).__name__} cannot be exported.")


@scores.register
def _linear(model: LinearModel, X: Array) -> Array:
    return X @ model.weights + model.intercept


@scores.register
def _support_vectors(model: SupportVectorModel, X: Array) -> Array:
    return scores(model.margins, X)


@scores.register
def _bounded(model: BoundedModel, X: Array) -> Array:
    bounded = X.clip(model.low, model.high)
    if model.reach is not None:
        bounded += ((X - bounded) / model.reach).apply(np.tanh) * model.reach
    return scores(model.model, bounded).at_most(model.ceiling)


@scores.register
def _additive(model: AdditiveModel, X: Array) -> Array:
    program, k = X.program, len(model.intercept)
    if not model.curves:
        return _constant(model.intercept, X)
    on_axes = entries([curve.axis for curve in model.curves], X)
    terms = [program.look_up(on_axes, [curve.scores for curve in model.curves])]
    if pairs := model.pairs:
        rows, columns = (
            program.look_up(on_axes[[p.curves[end] for p in pairs]], [p.groups[end][:, None] for p in pairs])
            for end in (0, 1)
        )
        cells = rows * np.array([pair.scores.shape[1] for pair in pairs]) + columns
        terms.append(program.look_up(cells, [pair.scores.reshape(-1, k) for pair in pairs]))
    return program.join(terms).total(k) + model.intercept


@scores.register
def _trees(model: TreesModel, X: Array) -> Array:
    nodes, values = model.nodes, model.values[model.leaf_numbers].astype(float)
    asks = nodes.left[nodes.roots] != nodes.roots
    intercept: Floats = model.intercept + values[nodes.roots[~asks]].sum(axis=0) * model.factor
    if not asks.any():
        return _constant(intercept, X)
    trees = Trees(nodes._replace(roots=nodes.roots[asks]), model.columns, model.thresholds, values)
    return X.program.sum_of_trees(X, trees) * model.factor + intercept


@scores.register
def _forest(model: ForestModel, X: Array) -> Array:
    P = scores(model.trees, X).clip(1e-12, 1 - 1e-12)
    return (P if find_loss(model.output.loss).couples_outputs else P / (1 - P)).apply(np.log)


@scores.register
def _network(model: NetworkModel, X: Array) -> Array:
    each = []
    for *hidden, last in model.networks:
        A = X
        for weights, bias in hidden:
            A = ACTIVATIONS[model.activation](A @ weights + bias)
        each.append(A @ last.weights + last.bias)
    return X.program.join(each).total(each[0].width) / len(each)


@scores.register
def _tabular_network(model: TabularNetworkModel, X: Array) -> Array:
    architecture = model.architecture
    scales, frequencies, phases, layers = architecture.unpack(model.theta.astype(float))
    layers[0][0][:] *= scales[:, None]
    *hidden, last = layers

    def forward(X: Array) -> Array:
        angles = (
            X[np.tile(architecture.quantities, architecture.waves)] * frequencies.ravel() + phases.ravel()
        )
        A = X.program.join([X, angles.apply(np.sin)])
        for Theta, bias in hidden:
            A = A @ Theta + bias
            A += A * A.apply(np.tanh)
        return A @ (last[0] * model.factor) + (last[1] * model.factor + model.offset)

    # Six digits are enough for a probability, but not for an amount.
    return X.program.roughly(forward, X) if model.output.loss in ("logistic", "softmax") else forward(X)


@scores.register
def _gaussian_kernel(model: KernelModel, X: Array) -> Array:
    if not len(model.landmarks):
        return _constant(model.intercept, X)
    centre = model.landmarks.mean(axis=0)
    rows, columns = _factors((X - centre) / model.sigma, (model.landmarks - centre) / model.sigma)
    sums = X.program.kernel_sums(
        rows, None, columns[None], lambda squares: (squares.at_least(0) / -2).exp(), model.coefficients[None]
    )
    return sums + model.intercept


@scores.register
def _feature_machine(model: FeatureMachineModel, X: Array) -> Array:
    points, count = (X - model.centre) @ model.transform, len(model.cells.ends) if model.cells else 1
    rows, columns = _factors(points, model.landmarks.astype(float), ROUNDING)
    Z = X.program.kernel_sums(
        rows,
        _homes(model.cells, points) if model.cells and count > 1 else None,
        np.stack(np.hsplit(columns, count)),
        lambda squares: (-abs(squares).apply(np.sqrt)).exp(),
        np.stack(np.vsplit(model.coefficients, count)),
    )
    Z = Z * model.factor + model.intercept
    return calibrated(model.calibrator, asinh(Z * 10) - asinh((1 - Z) * 10), Z) if model.calibrator else Z


def _factors(points: Array, landmarks: Floats, added: float = 0) -> tuple[Array, Floats]:
    """Two matrices whose product is the squared distance from each point to each landmark."""
    norms = (points * points).total()
    rows = points.program.join([points * -2, norms + added, _constant(np.ones(1), norms)])
    return rows, np.vstack([landmarks.T, np.ones(len(landmarks)), np.square(landmarks).sum(axis=1)])


def _homes(cells: Cells, points: Array) -> Array:
    cuts, nodes = len(cells.thresholds), np.arange(2 * len(cells.thresholds) + 1)
    tree = Nodes(nodes[:1], nodes, np.where(nodes < cuts, 2 * nodes + 1, nodes))
    trees = Trees(tree, nodes[:cuts], cells.thresholds, nodes[:, None] - float(cuts))
    return points.program.leaves(points @ cells.directions.T, trees)


def _constant(values: Floats, like: Array) -> Array:
    return like[0] * 0 + values
