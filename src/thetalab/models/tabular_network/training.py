"""The tabular network's keys, and its training by AdamW on a planned schedule."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.memory import require_memory
from thetalab.base.thread_pool import ThreadPool
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.evidence import Fit
from thetalab.models.support.model import Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.stopping import judging_costs, watched_rows
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import layer_sizes, not_negative, positive, whole
from thetalab.models.tabular_network.layers import Architecture, TabularNetworkModel, forward
from thetalab.models.tabular_network.stack import Learner, Schedule, descend, shape_for
from thetalab.objectives import Examples, find_loss
from thetalab.optimizers import FitStatus
from thetalab.resampling import sample

_MOST_WAVES, _FEWEST_VALUES, _MOST_OF_A_COLUMN = 256, 5, 16
_STEPS, _UNCHECKED_STEPS = 1000, 60
_CHECKS, _CHANCE, _MOST_WATCHED = 25, 0.4, 5000
# A plateau often ends as the learning rate falls, so only a clear and lasting rise in cost stops training.
_PATIENCE, _OVERFITTED = 5, 1.15


@dataclass(frozen=True)
class TabularNetworkSpec(WithLoss):
    name: str = "tabular_network"
    hidden: tuple[int, ...] = layer_sizes((128, 128))
    waves: int = whole(8, least=0)
    """How many sines make up a quantity's periodic embedding."""
    frequency: float = positive(1.0)
    """The spread of the sines' first frequencies. Higher ones follow finer detail."""
    soap: bool = False
    """Whether the layers move by SOAP, which takes fewer and dearer steps than Adam to fit fine detail."""
    duration: float = positive(1.0)
    """What the usual number of steps is multiplied by."""
    learning_rate: float = positive(0.015)
    weight_decay: float = not_negative(0.05)
    sparsity: float = not_negative(0.001)
    """The L1 pull on the inputs' scales. λ multiplies it, and the weight decay too."""
    dropout: float = not_negative(0.1, most=0.9)
    steps: int | None = whole(None)
    """None is 1,000 for 3,000 rows, and grows with the cube root of the rows up to 3,000 steps."""
    holdout: float = not_negative(0.1, most=0.5)
    """The share of rows that choose the step whose weights are kept. With 0, the last step's are."""


def fit_folds(requests: Sequence[FitRequest[TabularNetworkSpec]], penalty: PenaltySpec) -> list[Fit]:
    first, learners, watched = requests[0], [], []
    output = Output.for_task(first.task, loss=first.spec.loss)
    for request in requests:
        targets = ScaledTargets.of(request.task, request.examples, find_loss(output.loss))
        train, held_out = watched_rows(request, targets, request.spec.holdout)
        learners.append(Learner(_architecture(request), targets, train, request.spec.seed))
        watched.append(held_out.take(sample(len(held_out), _MOST_WATCHED)).astype(np.float32))
    shape = shape_for([each.architecture for each in learners])
    require_memory(
        4 * 10 * shape.size * len(learners),
        f"A network of {shape.size:,} weights",
        "Use smaller layers in model.hidden, or fewer features.",
    )
    plan = _schedule(first, min(len(each.rows) for each in learners), len(watched[0]) > 0, penalty.strength)
    kept, costs, status = _train(first, learners, shape, plan, watched)
    fits = []
    for request, learner, (check, theta), own in zip(requests, learners, kept, costs, strict=True):
        if request.in_time and len(learner.rows) < len(request.examples) and status != "diverged":
            whole = replace(learner, rows=np.arange(len(request.examples)))
            [(_, theta)] = next(islice(descend([whole], shape, plan), check, None))
        model = TabularNetworkModel(
            learner.architecture, theta, learner.targets.factor, learner.targets.offset, output
        )
        evidence = request.own_evidence(
            status, own, learning_rate=plan.learning_rate, kept_step=plan.checks[check]
        )
        advice = "The cost overflowed. Scale the features, or lower model.learning_rate."
        fits.append(Fit(model, replace(evidence, notes=(advice,) if status == "diverged" else ())))
    return fits


def _schedule(
    request: FitRequest[TabularNetworkSpec], rows: int, is_watched: bool, strength: float
) -> Schedule:
    spec = request.spec
    usual = math.ceil(_STEPS * spec.duration * _growth(rows)) if is_watched else _UNCHECKED_STEPS
    steps = request.optimizer_spec.max_iter or spec.steps or usual
    # The checks are densest at the start, since a few groups or copied rows are memorised within a few steps.
    checks = np.unique(np.ceil(steps * np.linspace(0, 1, _CHECKS + 1)[1:] ** 2)).astype(int).tolist()
    return Schedule(
        checks,
        min(32 * math.ceil((6 if spec.soap else 4) * _growth(rows)), rows),
        spec.learning_rate,
        strength * spec.weight_decay,
        strength * spec.sparsity,
        spec.dropout,
        spec.frequency,
        spec.soap,
        spec.seed,
    )


def _train(
    request: FitRequest[TabularNetworkSpec],
    learners: Sequence[Learner],
    shape: Architecture,
    plan: Schedule,
    watched: Sequence[Examples],
) -> tuple[list[tuple[int, Floats]], list[list[float]], FitStatus]:
    """For each network, the check whose θ is kept with that θ, and its costs."""
    kept = [(0, np.zeros(each.architecture.size, np.float32)) for each in learners]
    costs: list[list[float]] = [[] for _ in learners]
    lowest, judges = np.full(len(learners), np.inf), len(watched[0]) * max(len(learners) - 1, 1)
    size = math.ceil(len(learners) / request.threads)
    stacks = [descend(learners[at : at + size], shape, plan) for at in range(0, len(learners), size)]
    with closing(ThreadPool(request.threads)) as pool:
        for check, taken in enumerate(plan.checks):
            states = [state for stack in pool.map(next, stacks) for state in stack]
            for own, (cost, _) in zip(costs, states, strict=True):
                own.append(cost)
            request.on_step(taken, plan.checks[-1])
            if not all(math.isfinite(cost) and np.isfinite(theta).all() for cost, theta in states):
                return kept, costs, "diverged"
            held = list(map(_cost, learners, watched, (theta for _, theta in states)))
            judged = judging_costs(np.array(held))
            lowest = np.minimum(lowest, judged)
            # Later weights are kept unless they do worse by more than chance would explain.
            for at in np.flatnonzero(judged <= lowest * (1 + _CHANCE / math.sqrt(judges + 1))):
                kept[at] = check, states[at][1]
            if check - max(at for at, _ in kept) >= _PATIENCE and (judged > _OVERFITTED * lowest).all():
                return kept, costs, "stopped_early"
    return kept, costs, "completed"


@np.errstate(over="ignore", invalid="ignore")
def _cost(learner: Learner, rows: Examples, theta: Floats) -> float:
    if not len(rows):
        return 0
    shape = learner.architecture
    Z = forward(shape.unpack(theta), rows.X, rows.X.take(shape.quantities, axis=1))
    return learner.targets.loss.mean(Z, rows.Y, rows.row_weights)[0]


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


def _growth(rows: int) -> float:
    """Both the steps and the batches grow by this, so a longer table is gone through fewer times."""
    return min(math.cbrt(rows / 3000), 3)


def _remedies(spec: TabularNetworkSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    wider = [2 * units for units in spec.hidden]
    yield Remedy("high_bias", "Give the network more hidden units.", {"model.hidden": wider})
    if spec.dropout < 0.3:
        yield Remedy("high_variance", "Drop more units while training.", {"model.dropout": 0.3})


FAMILIES = (
    Family(
        spec=TabularNetworkSpec,
        tasks=EVERY_TASK,
        fit=lambda request, penalties: (fit_folds([request], each)[0] for each in penalties),
        fit_folds=fit_folds,
        flexibility=3.5,
        default_optimizer=lambda task, spec, examples: "adamw",
        needs_l2=True,
        turns_back=True,
        size=lambda spec: sum(spec.hidden),
        remedies=_remedies,
    ),
)
