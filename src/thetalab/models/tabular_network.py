"""A network made for tables, after RealMLP (Holzmüller et al., 2024).

    hypothesis   a⁽¹⁾ = [x, sin(ωx + φ)] · s: every input, and waves of each quantity, times learned scales
                 a⁽ˡ⁺¹⁾ = g(a⁽ˡ⁾ Θ⁽ˡ⁾ + bias), with the smooth unit g(z) = z (1 + tanh z)
    cost         J = (1/m) Σ loss + λ · sparsity · Σ |s|, so that idle inputs fade
    gradient     backpropagation, through dropout, down to s, ω and φ

Sums of waves let the first layer bend a column sharply, which plain units are slow to learn.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.adamw import AdamW
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.holdout import hold_out
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import (
    require_layers,
    require_not_negative,
    require_positive,
    require_share,
    require_whole,
)
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import Loss, find_loss
from thetalab.optimizers.loop import FitStatus

_MOST_WAVES, _FEWEST_VALUES_FOR_WAVES = 256, 5
# The scales and the waves learn this many times faster than the layers.
_INPUT_PACE = 4
_STEPS, _UNCHECKED_STEPS, _LARGEST_BATCH = 1000, 60, 512
_CHECKS, _CHANCE = 25, 0.4
# A plateau often ends as the learning rate falls, so only a clear and lasting rise in cost stops training.
_PATIENCE, _OVERFITTED = 5, 1.15

# The hypothesis


class Weights(NamedTuple):
    scales: Floats
    frequencies: Floats
    """(waves, quantities), as are the phases."""
    phases: Floats
    layers: list[tuple[Floats, Floats]]


@stored
@dataclass(frozen=True)
class Architecture:
    inputs: int
    quantities: Ints
    """The inputs that get waves."""
    waves: int
    units: Sequence[int]
    """Of each layer, the output layer last."""

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        waves = self.waves, len(self.quantities)
        widths = [self.inputs + math.prod(waves), *self.units]
        return [
            (widths[0],),
            waves,
            waves,
            *(shape for pair in pairwise(widths) for shape in (pair, pair[1:])),
        ]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._shapes))

    def unpack(self, theta: Floats) -> Weights:
        """Views into the flat vector θ, so that one operation updates every weight."""
        parts = np.split(theta, list(accumulate(map(math.prod, self._shapes[:-1]))))
        scales, frequencies, phases, *layers = map(np.ndarray.reshape, parts, self._shapes)
        return Weights(scales, frequencies, phases, list(zip(layers[::2], layers[1::2], strict=True)))


def embed(weights: Weights, quantities: Ints, X: Floats) -> tuple[Floats, Floats]:
    """[x, sin(ωx + φ)], and the angles ωx + φ."""
    angles = X.take(quantities, axis=1)[:, None] * weights.frequencies
    angles += weights.phases
    if not angles.size:
        return X, angles
    return np.concatenate([X, np.sin(angles).reshape(len(X), -1)], axis=1), angles


def forward(weights: Weights, quantities: Ints, X: Floats) -> Floats:
    A = embed(weights, quantities, X)[0] * weights.scales
    for depth, (Theta, bias) in enumerate(weights.layers, start=1):
        A = A @ Theta
        A += bias
        if depth < len(weights.layers):
            A += A * np.tanh(A)
    return A


@stored
@dataclass(frozen=True)
class TabularNetworkModel(Model):
    architecture: Architecture
    theta: Floats
    factor: Floats
    offset: Floats
    output: Output

    @cached_property
    def _weights(self) -> Weights:
        # In float32 a row's answer would depend, in its sixth digit, on which rows come with it.
        return self.architecture.unpack(self.theta.astype(np.float64))

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.offset)))
        for rows in row_blocks(len(X), len(self._weights.scales) + max(self.architecture.units), 2**16):
            Z[rows] = forward(self._weights, self.architecture.quantities, X[rows])
        return Z * self.factor + self.offset


# The cost and its gradient


@dataclass(frozen=True)
class Backpropagation:
    weights: Weights
    slopes: Weights
    """Where the gradient is written."""
    quantities: Ints
    loss: Loss
    sparsity: float
    dropout_mask: Callable[[int, int], Floats]

    def run(self, batch: Examples) -> float:
        """J on these rows."""
        weights, slopes = self.weights, self.slopes
        embedded, angles = embed(weights, self.quantities, batch.X)
        inputs: list[Floats] = [embedded * weights.scales]
        unit_slopes = []
        for Theta, bias in weights.layers[:-1]:
            A, slope = self._activate(inputs[-1] @ Theta, bias)
            inputs.append(A)
            unit_slopes.append(slope)
        Theta, bias = weights.layers[-1]
        cost, delta = self.loss.mean(inputs[-1] @ Theta + bias, batch.Y, batch.row_weights)

        ones = np.ones(len(delta), delta.dtype)  # A product with them is the quickest sum down the rows.
        for depth in reversed(range(len(inputs))):
            np.dot(inputs[depth].T, delta, out=slopes.layers[depth][0])
            np.dot(ones, delta, out=slopes.layers[depth][1])
            delta = np.dot(delta, weights.layers[depth][0].T)
            if depth:
                delta *= unit_slopes[depth - 1]
        slopes.scales[:] = ones @ (delta * embedded) + self.sparsity * np.sign(weights.scales)
        if angles.size:
            first = batch.X.shape[1]
            by_angle = (delta[:, first:] * weights.scales[first:]).reshape(angles.shape) * np.cos(angles)
            np.dot(ones, by_angle.reshape(len(ones), -1), out=slopes.phases.ravel())
            by_angle *= batch.X.take(self.quantities, axis=1)[:, None]
            np.dot(ones, by_angle.reshape(len(ones), -1), out=slopes.frequencies.ravel())
        return cost + self.sparsity * float(np.abs(weights.scales).sum())

    def _activate(self, Z: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """g(z) and g′(z) = 1 + tanh z + g(z) (1 − tanh z), both after dropout. Z is overwritten."""
        Z += bias
        gate = np.tanh(Z)
        slope = 1 - gate
        gate += 1
        gate *= self.dropout_mask(*Z.shape)
        Z *= gate
        slope *= Z
        slope += gate
        return Z, slope


def dropout_masks(share: float, largest: int, rng: np.random.Generator) -> Callable[[int, int], Floats]:
    """Each mask is a random stretch of one long draw, as fresh draws would take longer than the layer."""
    pool = (rng.random(8 * largest, np.float32) >= share) / np.float32(1 - share)

    def mask(rows: int, units: int) -> Floats:
        start = int(rng.random() * (len(pool) - largest))
        return pool[start : start + rows * units].reshape(rows, units)

    return mask


# The fit


@dataclass(frozen=True)
class TabularNetworkSpec(WithLoss):
    name: str = "tabular_network"
    hidden: tuple[int, ...] = (128, 128)
    waves: int = 8
    """How many sine waves of each quantity join the inputs."""
    learning_rate: float = 0.015
    weight_decay: float = 0.05
    sparsity: float = 0.001
    """The L1 pull on the inputs' scales. λ multiplies it, and the weight decay too."""
    dropout: float = 0.1
    steps: int | None = None
    """None is 1,000 for 3,000 rows, and grows with the cube root of the rows."""
    holdout: float = 0.1
    """The share of rows that choose the step whose weights are kept. With 0, the last step's are."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_layers(self.hidden)
        require_whole("model.waves", self.waves, least=0)
        require_positive("model.learning_rate", self.learning_rate)
        require_not_negative("model.weight_decay", self.weight_decay)
        require_not_negative("model.sparsity", self.sparsity)
        require_share("model.dropout", self.dropout, most=0.9)
        require_share("model.holdout", self.holdout, most=0.5)
        if self.steps is not None:
            require_whole("model.steps", self.steps)


def fit_tabular_network(
    request: FitRequest[TabularNetworkSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    output = Output.for_task(request.task, loss=request.spec.loss)
    targets = ScaledTargets.of(request.task, request.examples, find_loss(output.loss))
    architecture = _architecture(request.spec, request.examples)
    require_memory(
        4 * 10 * architecture.size,
        f"A network of {architecture.size:,} weights",
        "Use smaller layers in model.hidden, or fewer features.",
    )
    for penalty in penalties:
        with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported as a status.
            theta, evidence = _train(request, architecture, targets, penalty.strength)
        yield Fit(TabularNetworkModel(architecture, theta, targets.factor, targets.offset, output), evidence)


def _architecture(spec: TabularNetworkSpec, examples: Examples) -> Architecture:
    sample = np.sort(examples.X[:: len(examples) // 2000 + 1], axis=0)
    quantities = np.flatnonzero(1 + (np.diff(sample, axis=0) > 0).sum(axis=0) >= _FEWEST_VALUES_FOR_WAVES)
    waves = min(spec.waves, _MOST_WAVES // max(len(quantities), 1))
    units = [*spec.hidden, examples.Y.shape[1]]
    return Architecture(examples.X.shape[1], quantities if waves else quantities[:0], waves, units)


def _random_start(architecture: Architecture, constant_scores: Floats, rng: np.random.Generator) -> Floats:
    theta = np.zeros(architecture.size, np.float32)
    scales, frequencies, phases, layers = architecture.unpack(theta)
    scales[: architecture.inputs], scales[architecture.inputs :] = 1, 0.5
    frequencies[:] = rng.standard_normal(frequencies.shape)
    phases[:] = rng.uniform(-np.pi, np.pi, phases.shape)
    for Theta, _ in layers:
        Theta[:] = rng.standard_normal(Theta.shape) / math.sqrt(max(len(Theta), 1))
    Theta, bias = layers[-1]
    Theta[:], bias[:] = 0.1 * Theta, constant_scores
    return theta


def _optimizer(architecture: Architecture, theta: Floats, rate: float, decay: float, steps: int) -> AdamW:
    rates, decays = np.full_like(theta, _INPUT_PACE * rate), np.zeros_like(theta)
    for Theta, bias in architecture.unpack(rates).layers:
        Theta[:] = bias[:] = rate
    for Theta, _ in architecture.unpack(decays).layers:
        Theta[:] = decay
    return AdamW(theta, rates, decays, steps)


def _batches(examples: Examples, rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Examples]:
    while True:
        order = rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)
        for block in row_blocks(len(order), size * examples.X.shape[1]):
            shuffled = replace(examples, repeats=None).take(order[block].ravel()).astype(np.float32)
            yield from map(shuffled.take, row_blocks(len(shuffled), 1, size))


def _descend(
    spec: TabularNetworkSpec,
    architecture: Architecture,
    targets: ScaledTargets,
    rows: Ints,
    steps: int,
    strength: float,
) -> Iterator[tuple[int, float, Floats]]:
    """At each check: the steps so far, the batches' mean cost since the last check, and the averaged θ."""
    rng = np.random.default_rng(spec.seed)
    batch_size = min(32 * math.ceil(4 * _growth(len(rows))), _LARGEST_BATCH, len(rows))
    batches = _batches(targets.examples, rows, batch_size, rng)
    theta = _random_start(architecture, targets.constant_scores, rng)
    gradient = np.zeros_like(theta)
    optimizer = _optimizer(architecture, theta, spec.learning_rate, strength * spec.weight_decay, steps)
    backpropagation = Backpropagation(
        architecture.unpack(theta),
        architecture.unpack(gradient),
        architecture.quantities,
        targets.loss,
        strength * spec.sparsity,
        dropout_masks(spec.dropout, batch_size * max(spec.hidden), rng),
    )
    for stretch in np.array_split(np.arange(1, steps + 1), min(_CHECKS, steps)):
        total = 0.0
        for batch in islice(batches, len(stretch)):
            total += backpropagation.run(batch)
            optimizer.step(gradient)
        yield int(stretch[-1]), total / len(stretch), optimizer.average.copy()


def _growth(rows: int) -> float:
    """Both the steps and the batches grow by this, so a longer table is gone through fewer times."""
    return math.cbrt(rows / 3000)


def _train(
    request: FitRequest[TabularNetworkSpec],
    architecture: Architecture,
    targets: ScaledTargets,
    strength: float,
) -> tuple[Floats, Evidence]:
    spec = request.spec
    kept, held = hold_out(request.task, request.examples.Y, spec.holdout, spec.seed)
    held_out = targets.examples.take(held).astype(np.float32)
    usual_steps = round(_STEPS * _growth(len(kept))) if len(held) else _UNCHECKED_STEPS
    steps = request.optimizer_spec.max_iter or spec.steps or usual_steps

    def held_out_cost(theta: Floats) -> float:
        Z = forward(architecture.unpack(theta), architecture.quantities, held_out.X)
        return targets.loss.mean(Z, held_out.Y, held_out.row_weights)[0]

    costs, lowest, checks_since_best = [], math.inf, 0
    best = np.zeros(architecture.size, np.float32)
    for taken, cost, theta in _descend(spec, architecture, targets, kept, steps, strength):
        costs.append(cost)
        request.on_step(taken, steps)
        if not (math.isfinite(cost) and np.isfinite(theta).all()):
            return best, _evidence("diverged", costs, spec)
        held_cost = held_out_cost(theta) if len(held) else 0
        lowest, checks_since_best = min(lowest, held_cost), checks_since_best + 1
        # Later weights are kept unless they do worse by more than chance would explain.
        if held_cost <= lowest * (1 + _CHANCE / math.sqrt(len(held) + 1)):
            best, checks_since_best = theta, 0
        if checks_since_best >= _PATIENCE and held_cost > _OVERFITTED * lowest:
            break
    return best, _evidence("stopped_early", costs, spec)


def _evidence(status: FitStatus, costs: list[float], spec: TabularNetworkSpec) -> Evidence:
    advice = "The cost overflowed. Scale the features, or lower model.learning_rate."
    notes, figures = (advice,) if status == "diverged" else (), {"learning_rate": spec.learning_rate}
    return Evidence(status, "adamw", len(costs) - 1, np.array(costs), figures, notes, stochastic=True)


def _remedies(spec: TabularNetworkSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    wider = [2 * units for units in spec.hidden]
    yield Remedy("high_bias", "Give the network more hidden units.", {"model.hidden": wider})
    if spec.dropout < 0.3:
        yield Remedy("high_variance", "Drop more units while training.", {"model.dropout": 0.3})


FAMILIES = (
    Family(
        spec=TabularNetworkSpec,
        tasks=EVERY_TASK,
        fit=fit_tabular_network,
        flexibility=3.5,
        default_optimizer=lambda task, spec, examples: "adamw",
        needs_l2=True,
        size=lambda spec: sum(spec.hidden),
        remedies=_remedies,
    ),
)
