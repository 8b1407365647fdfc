"""A feed-forward network, or the average of several.

    hypothesis   forward propagation: a⁽ˡ⁺¹⁾ = g(a⁽ˡ⁾ Θ⁽ˡ⁾ + bias), from a⁽¹⁾ = x
    cost         J(Θ) = (1/m) Σ loss(hΘ(x), y) + the penalty
    gradient     backpropagation: δ⁽ᴸ⁾ = hΘ(x) − y, δ⁽ˡ⁾ = δ⁽ˡ⁺¹⁾ Θ⁽ˡ⁾ᵀ · g′(z⁽ˡ⁾), and Δ⁽ˡ⁾ = a⁽ˡ⁾ᵀ δ⁽ˡ⁺¹⁾

Examples are rows, so each Θ is the transpose of the course's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, get_args

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithClassWeight, WithLoss
from thetalab.models.support.evidence import Fit
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import layer_sizes, one_of, whole
from thetalab.objectives import (
    Examples,
    Loss,
    Objective,
    Penalty,
    check_gradient,
    find_loss,
    log_counts,
    row_blocks,
    sigmoid,
)
from thetalab.optimizers import Solution, gradient_norm, minimise

ActivationName = Literal["sigmoid", "tanh", "relu"]
OutputName = Literal["softmax", "independent"]

_EPOCHS, _ADAM_RATE, _HOLDOUT = 200, 0.003, 0.1
# A smaller gain than this share of the held-out cost is kept, but earns no more patience.
_WORTHWHILE = 1e-3

# The hypothesis


@stored
class Layer(NamedTuple):
    weights: Floats
    bias: Floats


class Activation(NamedTuple):
    apply: Callable[[Floats], Floats]
    """g(Z). It may overwrite Z."""
    slope: Callable[[Floats], Floats]
    """g′(Z), in terms of A = g(Z)."""
    gain: float
    """Scales the random starting weights, so that signals keep their size from layer to layer."""


def _relu(Z: Floats) -> Floats:
    # Against a row of zeros NumPy uses its vector instructions, which it does not against the scalar 0.
    np.maximum(Z, np.zeros(Z.shape[1], Z.dtype), out=Z)
    return Z


ACTIVATIONS = {
    "sigmoid": Activation(sigmoid, lambda A: A * (1 - A), gain=2.0),
    "tanh": Activation(lambda Z: np.tanh(Z, out=Z), lambda A: 1 - A * A, gain=1.0),
    "relu": Activation(_relu, lambda A: (A > 0).astype(A.dtype), gain=1.0),
}


def forward(layers: Sequence[Layer], activation: Activation, X: Floats) -> list[Floats]:
    """X, each hidden layer's activations, and last the output layer's scores."""
    outputs = [X]
    for depth, (weights, bias) in enumerate(layers, start=1):
        Z = outputs[-1] @ weights
        Z += bias
        outputs.append(activation.apply(Z) if depth < len(layers) else Z)
    return outputs


@stored
@dataclass(frozen=True)
class NetworkModel(Model):
    networks: list[list[Layer]]
    """Each network's layers. Their scores are averaged, ahead of the sigmoid or softmax."""
    activation: str
    output: Output

    def scores(self, X: Floats) -> Floats:
        widths = [len(layer.bias) for layer in self.networks[0]]
        Z = np.zeros((len(X), widths[-1]))
        for rows in row_blocks(len(X), max(widths), 2**18):
            block = np.asarray(X[rows], np.float64)
            for layers in self.networks:
                Z[rows] += forward(layers, ACTIVATIONS[self.activation], block)[-1]
        return Z / len(self.networks)


# The cost and its gradient. `Objective.evaluate` adds the penalty to both.


class NetworkObjective(Objective):
    def __init__(
        self, examples: Examples, loss: Loss, penalty: Penalty, hidden: Sequence[int], activation: str
    ) -> None:
        self.activation = ACTIVATIONS[activation]
        self.shapes = list(pairwise([examples.X.shape[1], *hidden, examples.Y.shape[1]]))
        sizes = [units for _, units in self.shapes] + [inputs * units for inputs, units in self.shapes]
        ends = list(accumulate(sizes, initial=0))
        spans, depth = [slice(*span) for span in pairwise(ends)], len(self.shapes)
        self._places = list(zip(spans[depth:], self.shapes, spans[:depth], strict=True))
        super().__init__(examples, loss, penalty, biases=ends[depth], size=ends[-1])

    def layers(self, theta: Floats) -> list[Layer]:
        """Views into the flat vector, so that an optimizer updates every layer in one operation."""
        return [Layer(theta[weights].reshape(shape), theta[bias]) for weights, shape, bias in self._places]

    def random_start(self, seed: int) -> Floats:
        """Uniform in ±√(6 / (inputs + units)). From equal weights, every unit would learn the same."""
        rng = np.random.default_rng(seed)
        theta = np.zeros(self.size, self.examples.X.dtype)
        for weights, bias in self.layers(theta):
            reach = self.activation.gain * np.sqrt(6 / sum(weights.shape))
            weights[:] = rng.uniform(-reach, reach, weights.shape)
            bias[:] = rng.uniform(-reach, reach, bias.shape)
        return theta

    def scores(self, theta: Floats, X: Floats) -> Floats:
        return forward(self.layers(theta), self.activation, X)[-1]

    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        layers, gradient = self.layers(theta), np.empty_like(theta)
        *inputs, Z = forward(layers, self.activation, batch.X)
        cost, delta = self.loss.mean(Z, batch.Y, batch.row_weights)  # δ = ∂J/∂Z, of the layer at hand.
        ones = np.ones(len(Z), Z.dtype)
        for depth, slopes in reversed(list(enumerate(self.layers(gradient)))):
            np.matmul(inputs[depth].T, delta, out=slopes.weights)  # Δ / m
            np.matmul(ones, delta, out=slopes.bias)
            if depth > 0:
                delta = delta @ layers[depth].weights.T
                delta *= self.activation.slope(inputs[depth])
        return cost, gradient


# The fit


@dataclass(frozen=True)
class NetworkSpec(WithClassWeight, WithLoss):
    name: str = "network"
    hidden: tuple[int, ...] = layer_sizes((64,))
    activation: Literal["sigmoid", "tanh", "relu"] = one_of("relu", known=get_args(ActivationName))
    output: Literal["softmax", "independent"] = one_of("softmax", known=get_args(OutputName))
    """A multiclass network's last layer; `independent` is K sigmoid units, as in the course."""
    early_stopping: bool = True
    patience: int = whole(10)
    average: int = whole(1)
    """How many networks, from consecutive seeds, are averaged."""
    scale_target: bool = True
    """Train on standardized targets, in a regression task. It predicts in the original units."""
    check_gradient: bool = False


def fit_network(request: FitRequest[NetworkSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    spec, examples = request.spec, request.examples
    _require_memory(request)
    output = Output.for_task(request.task, independent=spec.output == "independent", loss=spec.loss)
    scaled = ScaledTargets.of(request.task, examples, find_loss(output.loss)) if spec.scale_target else None
    # Mini-batch noise dwarfs float32's rounding, whereas a line search needs every digit.
    dtype = np.float32 if request.optimizer.stochastic else np.float64
    examples = (scaled.examples if scaled else examples).astype(dtype)

    for penalty in penalties:
        figures: dict[str, float] = {}
        trained = [
            _train(request, examples, output, penalty, number, figures) for number in range(spec.average)
        ]
        networks, solutions = [layers for layers, _ in trained], [solution for _, solution in trained]
        if not penalty.smooth:
            figures["nonzero_weights"] = sum(int(np.count_nonzero(W)) for each in networks for W, _ in each)
        if scaled and request.task == "regression":  # The last layer goes back to the targets' units.
            factor, offset = scaled.factor, scaled.offset
            networks = [[*hidden, Layer(W * factor, b * factor + offset)] for *hidden, (W, b) in networks]
        evidence = request.evidence(solutions, figures, cost_factor=1 / spec.average)
        yield Fit(NetworkModel(networks, spec.activation, output), evidence)


def _train(
    request: FitRequest[NetworkSpec],
    examples: Examples,
    output: Output,
    penalty: PenaltySpec,
    number: int,
    figures: dict[str, float],
) -> tuple[list[Layer], Solution[Floats]]:
    spec, seed = request.spec, request.spec.seed + number
    defaults: dict[str, float] = {"max_iter": _EPOCHS} if request.optimizer.stochastic else {}
    if request.optimizer_spec.name == "adam":
        defaults["learning_rate"] = _ADAM_RATE
    settings = replace(request.settings(**defaults), seed=seed)
    train, held_out = request.holdout(_HOLDOUT if spec.early_stopping else 0, number)

    def objective_on(rows: Examples) -> NetworkObjective:
        return NetworkObjective(rows, find_loss(output.loss), penalty.build(), spec.hidden, spec.activation)

    objective = objective_on(examples.take(train) if len(held_out) else examples)
    start = objective.random_start(seed)
    if spec.check_gradient and number == 0:
        figures["gradient_check_error"] = check_gradient(objective, start, seed)
    if objective.loss.log_link:  # Random weights would start eᶻ far from any count.
        last = objective.layers(start)[-1]
        last.weights[:], last.bias[:] = 0.1 * last.weights, log_counts(examples.target_centre)
    judges = examples.take(held_out)
    lowest, best, best_iteration = np.inf, start, 0
    milestone_cost, milestone = np.inf, 0

    def watch(iteration: int, theta: Floats) -> bool:
        """Keep the weights that do best on the held-out rows, and stop when patience runs out."""
        nonlocal lowest, best, best_iteration, milestone_cost, milestone
        request.on_step(number * settings.max_iter + iteration, spec.average * settings.max_iter)
        if not len(judges):
            return False
        cost, _ = objective.loss.mean(objective.scores(theta, judges.X), judges.Y, judges.row_weights)
        if cost < lowest:
            lowest, best, best_iteration = cost, theta, iteration
        if cost < milestone_cost * (1 - _WORTHWHILE):
            milestone_cost, milestone = cost, iteration
        return iteration - milestone >= spec.patience

    solution = minimise(request.optimizer, objective, start, settings, watch)
    if len(held_out):
        if request.in_time:
            settings = replace(settings, max_iter=best_iteration)
            best = minimise(request.optimizer, objective_on(examples), start, settings).point
        with np.errstate(over="ignore", invalid="ignore"):
            distance = gradient_norm(objective, best, objective.evaluate(best)[1])
        solution = replace(solution, point=best, distance=distance)
    return objective.layers(solution.point), solution


def _require_memory(request: FitRequest[NetworkSpec]) -> None:
    (m, n), hidden = request.examples.X.shape, request.spec.hidden
    widths = [n, *hidden, request.examples.Y.shape[1]]
    parameters = sum(inputs * units for inputs, units in pairwise(widths))
    # L-BFGS keeps 40 vectors of the parameters' length, and Adam about 8 of half the size.
    copies = request.spec.average + (8 if request.optimizer.stochastic else 100)
    require_memory(
        4 * parameters * copies + 8 * m * n,
        f"A network of {parameters:,} weights",
        "Use smaller layers in model.hidden, or fewer features.",
    )


def _remedies(spec: NetworkSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    wider = [4 * units for units in spec.hidden]
    yield Remedy("high_bias", "Give the network more hidden units.", {"model.hidden": wider})
    if not spec.early_stopping:
        why = "Stop training when held-back rows stop improving."
        yield Remedy("high_variance", why, {"model.early_stopping": True})
    yield Remedy("high_variance", "Average several networks.", {"model.average": max(3, 2 * spec.average)})


FAMILIES = (
    Family(
        spec=NetworkSpec,
        tasks=EVERY_TASK,
        fit=fit_network,
        flexibility=3,
        default_optimizer=lambda task, spec, examples: "adam",
        offers=("gradient",),
        paced_optimizer="adam",
        size=lambda spec: spec.average * sum(spec.hidden),
        remedies=_remedies,
    ),
)
