"""The tabular network's keys, and its training by AdamW on a planned schedule."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.model import Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import layer_sizes, not_negative, positive, whole
from thetalab.models.tabular_network.layers import Architecture, Backpropagation, TabularNetworkModel, forward
from thetalab.objectives import Examples, find_loss, row_blocks
from thetalab.optimizers import AdamW, FitStatus
from thetalab.resampling import sample

_MOST_WAVES, _FEWEST_VALUES, _MOST_OF_A_COLUMN = 256, 5, 16
# The scales and the embedding learn this many times faster than the layers.
_INPUT_PACE = 4
_STEPS, _UNCHECKED_STEPS, _LARGEST_BATCH = 1000, 60, 512
_CHECKS, _CHANCE = 25, 0.4
# A plateau often ends as the learning rate falls, so only a clear and lasting rise in cost stops training.
_PATIENCE, _OVERFITTED = 5, 1.15


@dataclass(frozen=True)
class TabularNetworkSpec(WithLoss):
    name: str = "tabular_network"
    hidden: tuple[int, ...] = layer_sizes((128, 128))
    waves: int = whole(8, least=0)
    """How many sines make up a quantity's periodic embedding."""
    learning_rate: float = positive(0.015)
    weight_decay: float = not_negative(0.05)
    sparsity: float = not_negative(0.001)
    """The L1 pull on the inputs' scales. λ multiplies it, and the weight decay too."""
    dropout: float = not_negative(0.1, most=0.9)
    steps: int | None = whole(None)
    """None is 1,000 for 3,000 rows, and grows with the cube root of the rows."""
    holdout: float = not_negative(0.1, most=0.5)
    """The share of rows that choose the step whose weights are kept. With 0, the last step's are."""


def fit_tabular_network(
    request: FitRequest[TabularNetworkSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    output = Output.for_task(request.task, loss=request.spec.loss)
    targets = ScaledTargets.of(request.task, request.examples, find_loss(output.loss))
    architecture = _architecture(request)
    require_memory(
        4 * 10 * architecture.size,
        f"A network of {architecture.size:,} weights",
        "Use smaller layers in model.hidden, or fewer features.",
    )
    for penalty in penalties:
        with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported as a status.
            theta, evidence = _train(request, architecture, targets, penalty.strength)
        yield Fit(TabularNetworkModel(architecture, theta, targets.factor, targets.offset, output), evidence)


def _architecture(request: FitRequest[TabularNetworkSpec]) -> Architecture:
    X, spec = request.examples.X, request.spec
    values = np.sort(X[sample(len(X), 2000, spec.seed)], axis=0)
    quantities = np.flatnonzero(1 + (np.diff(values, axis=0) > 0).sum(axis=0) >= _FEWEST_VALUES)
    if request.sources:  # A column with many features, such as a text, must leave sines for the others.
        by_column: dict[tuple[str, ...], list[int]] = {}
        for feature in quantities.tolist():
            by_column.setdefault(request.sources[feature], []).append(feature)
        quantities = np.array([each for own in by_column.values() for each in own[:_MOST_OF_A_COLUMN]], int)
    waves = min(spec.waves, _MOST_WAVES // max(len(quantities), 1))
    units = [*spec.hidden, request.examples.Y.shape[1]]
    return Architecture(X.shape[1], quantities if waves else quantities[:0], waves, units)


def _train(
    request: FitRequest[TabularNetworkSpec], shape: Architecture, targets: ScaledTargets, strength: float
) -> tuple[Floats, Evidence]:
    spec = request.spec
    train, held = request.holdout(spec.holdout)
    held_out = targets.examples.take(held).astype(np.float32)
    usual_steps = round(_STEPS * _growth(len(train))) if len(held) else _UNCHECKED_STEPS
    steps = request.optimizer_spec.max_iter or spec.steps or usual_steps
    descend = partial(_descend, spec, shape, targets, steps, strength)

    def held_out_cost(theta: Floats) -> float:
        Z = forward(shape.unpack(theta), shape.quantities, held_out.X)
        return targets.loss.mean(Z, held_out.Y, held_out.row_weights)[0]

    costs, lowest = [], math.inf
    best, best_check = np.zeros(shape.size, np.float32), 0
    status: FitStatus = "completed"
    for check, (taken, cost, theta) in enumerate(descend(train)):
        costs.append(cost)
        request.on_step(taken, steps)
        if not (math.isfinite(cost) and np.isfinite(theta).all()):
            status = "diverged"
            break
        held_cost = held_out_cost(theta) if len(held) else 0
        lowest = min(lowest, held_cost)
        # Later weights are kept unless they do worse by more than chance would explain.
        if held_cost <= lowest * (1 + _CHANCE / math.sqrt(len(held) + 1)):
            best, best_check = theta, check
        if check - best_check >= _PATIENCE and held_cost > _OVERFITTED * lowest:
            status = "stopped_early"
            break
    if len(held) and request.in_time and status != "diverged":
        _, _, best = next(islice(descend(np.arange(len(targets.examples))), best_check, None))
    evidence = request.own_evidence(status, costs, learning_rate=spec.learning_rate)
    advice = "The cost overflowed. Scale the features, or lower model.learning_rate."
    return best, replace(evidence, notes=(advice,) if status == "diverged" else ())


def _descend(
    spec: TabularNetworkSpec,
    architecture: Architecture,
    targets: ScaledTargets,
    steps: int,
    strength: float,
    rows: Ints,
) -> Iterator[tuple[int, float, Floats]]:
    """At each check: the steps so far, the batches' mean cost since the last check, and the averaged θ."""
    rng = np.random.default_rng(spec.seed)
    batch_size = min(32 * math.ceil(4 * _growth(len(rows))), _LARGEST_BATCH, len(rows))
    batches = _batches(targets.examples, rows, batch_size, rng)
    theta = _random_start(architecture, targets.constant_scores, rng)
    gradient = np.zeros_like(theta)
    rates, decays = np.full_like(theta, _INPUT_PACE * spec.learning_rate), np.zeros_like(theta)
    for Theta, bias in architecture.unpack(rates).layers:
        Theta[:] = bias[:] = spec.learning_rate
    for Theta, _ in architecture.unpack(decays).layers:
        Theta[:] = strength * spec.weight_decay
    optimizer = AdamW(theta, rates, decays, steps)
    backpropagation = Backpropagation(
        architecture.unpack(theta),
        architecture.unpack(gradient),
        architecture.quantities,
        targets.loss,
        strength * spec.sparsity,
        _dropout_masks(spec.dropout, batch_size * max(spec.hidden), rng),
    )
    # The checks are densest at the start, since a few groups or copied rows are memorised within a few steps.
    checks = np.unique(np.ceil(steps * np.linspace(0, 1, _CHECKS + 1) ** 2)).astype(int).tolist()
    for before, taken in pairwise(checks):
        total = 0.0
        for batch in islice(batches, taken - before):
            total += backpropagation.run(batch)
            optimizer.step(gradient)
        yield taken, total / (taken - before), optimizer.average.copy()


def _growth(rows: int) -> float:
    """Both the steps and the batches grow by this, so a longer table is gone through fewer times."""
    return math.cbrt(rows / 3000)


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


def _batches(examples: Examples, rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Examples]:
    while True:
        order = rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)
        for block in row_blocks(len(order), size * examples.X.shape[1]):
            shuffled = replace(examples, repeats=None).take(order[block].ravel()).astype(np.float32)
            yield from map(shuffled.take, row_blocks(len(shuffled), 1, size))


def _dropout_masks(share: float, largest: int, rng: np.random.Generator) -> Callable[[int, int], Floats]:
    """Each mask is a random stretch of one long draw, as fresh draws would take longer than the layer."""
    pool = (rng.random(8 * largest, np.float32) >= share) / np.float32(1 - share)

    def mask(rows: int, units: int) -> Floats:
        start = int(rng.random() * (len(pool) - largest))
        return pool[start : start + rows * units].reshape(rows, units)

    return mask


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
        turns_back=True,
        size=lambda spec: sum(spec.hidden),
        remedies=_remedies,
    ),
)
