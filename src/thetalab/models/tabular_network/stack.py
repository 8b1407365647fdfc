"""Several networks trained as one, so that each NumPy call serves them all.

Each has rows and features of its own. Those with fewer features are padded with inputs that stay shut off.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.tabular_network.layers import Architecture, Backpropagation, Batch
from thetalab.optimizers import AdamW

# The scales and the embedding learn this many times faster than the layers.
_INPUT_PACE = 4


@dataclass(frozen=True)
class Learner:
    """One network of a stack, and what it learns from."""

    architecture: Architecture
    targets: ScaledTargets
    rows: Ints
    seed: int


@dataclass(frozen=True)
class Schedule:
    """What the networks of a stack have in common."""

    checks: list[int]
    """The steps after which the weights are looked at. The last is the number of steps."""
    batch_size: int
    learning_rate: float
    weight_decay: float
    sparsity: float
    dropout: float
    frequency: float
    soap: bool
    seed: int


def descend(
    learners: Sequence[Learner], shape: Architecture, plan: Schedule
) -> Iterator[list[tuple[float, Floats]]]:
    """At each check, every network's mean cost since the last one and its averaged θ."""
    places = [_places(each.architecture, shape) for each in learners]
    theta, rates, decays = np.zeros((3, len(learners), shape.size), np.float32)
    for at, (learner, own) in enumerate(zip(learners, places, strict=True)):
        theta[at, own], rates[at, own] = _random_start(learner, plan.frequency), plan.learning_rate
    for part in shape.unpack(rates)[:3]:
        part *= _INPUT_PACE
    for Theta, _ in shape.unpack(decays).layers:
        Theta[:] = plan.weight_decay

    def hidden_layers(flat: Floats) -> list[Floats]:
        return [Theta for Theta, _ in shape.unpack(flat).layers[:-1] if plan.soap]

    optimizer = AdamW(theta, rates, decays, plan.checks[-1], hidden_layers)
    masks = _dropout_masks(plan.dropout, plan.batch_size * max(shape.units), np.random.default_rng(plan.seed))
    loss, batches = learners[0].targets.loss, _batches(learners, shape, plan.batch_size)
    backpropagation = Backpropagation(
        shape.unpack(theta), shape.unpack(optimizer.gradient), loss, plan.sparsity, masks
    )
    for steps in np.diff([0, *plan.checks]):
        total = np.zeros(len(learners))
        with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported as a status.
            for _ in range(steps):
                total += backpropagation.run(next(batches))
                optimizer.step()
        yield [(total[at] / steps, optimizer.average[at, own]) for at, own in enumerate(places)]


def shape_for(architectures: Sequence[Architecture]) -> Architecture:
    """The least that holds each of them."""
    quantities = np.arange(max(len(each.quantities) for each in architectures))
    inputs, waves = (max(getattr(each, key) for each in architectures) for key in ("inputs", "waves"))
    return Architecture(inputs, quantities, waves, architectures[0].units)


def _places(own: Architecture, shape: Architecture) -> Ints:
    """Where a network's weights lie in the θ of a shape that holds it."""
    scales, frequencies, phases, ((first, bias), *layers) = shape.unpack(np.arange(shape.size))  # type: ignore[arg-type]
    waves = np.s_[: own.waves, : len(own.quantities)]
    sines = shape.inputs + np.arange(phases.size).reshape(phases.shape)[waves].ravel()
    inputs = np.concatenate([np.arange(own.inputs), sines])
    parts = (
        scales[inputs],
        frequencies[waves],
        phases[waves],
        first[inputs],
        bias,
        *(each for layer in layers for each in layer),
    )
    return np.concatenate(parts, axis=None).astype(int)


def _random_start(learner: Learner, frequency: float) -> Floats:
    architecture, rng = learner.architecture, np.random.default_rng(learner.seed)
    theta = np.zeros(architecture.size, np.float32)
    scales, frequencies, phases, layers = architecture.unpack(theta)
    scales[: architecture.inputs], scales[architecture.inputs :] = 1, 0.5
    frequencies[:] = frequency * rng.standard_normal(frequencies.shape)
    phases[:] = rng.uniform(-np.pi, np.pi, phases.shape)
    for Theta, _ in layers:
        Theta[:] = rng.standard_normal(Theta.shape) / math.sqrt(max(len(Theta), 1))
    Theta, bias = layers[-1]
    Theta[:], bias[:] = 0.1 * Theta, learner.targets.constant_scores
    return theta


def _batches(learners: Sequence[Learner], shape: Architecture, size: int) -> Iterator[Batch]:
    orders = [_shuffled(each.rows, size, np.random.default_rng([each.seed, 1])) for each in learners]
    examples = [each.targets.examples for each in learners]
    weighed = max(1 if each.row_weights is None else each.row_weights.shape[1] for each in examples)
    widths = shape.inputs, len(shape.quantities), shape.units[-1], weighed
    # Rows are gathered for several steps at once.
    steps = max(1, 2**17 // (size * sum(widths)))
    while True:
        block = Batch(*(np.zeros((len(learners), steps * size, width), np.float32) for width in widths))
        for at, (learner, order, own) in enumerate(zip(learners, orders, examples, strict=True)):
            taken, quantities = (
                own.take(np.concatenate([next(order) for _ in range(steps)])),
                learner.architecture.quantities,
            )
            block.X[at, :, : own.X.shape[1]], block.Y[at] = taken.X, taken.Y
            block.quantities[at, :, : len(quantities)] = block.X[at].take(quantities, axis=1)
            block.row_weights[at] = 1 if taken.row_weights is None else taken.row_weights
        for start in range(0, steps * size, size):
            yield Batch(*(each[:, start : start + size] for each in block))


def _shuffled(rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)


def _dropout_masks(share: float, largest: int, rng: np.random.Generator) -> Callable[[int, int], Floats]:
    """Each mask is a random stretch of one long draw, as fresh draws would take longer than the layer."""
    pool = (rng.random(8 * largest, np.float32) >= share) / np.float32(1 - share)

    def mask(rows: int, units: int) -> Floats:
        start = int(rng.random() * (len(pool) - largest))
        return pool[start : start + rows * units].reshape(rows, units)

    return mask
