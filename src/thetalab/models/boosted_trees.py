"""Gradient-boosted trees: their keys, and how many trees to keep. `trees/boosting.py` has the maths."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.model import Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import not_negative, one_of, positive, whole
from thetalab.models.trees.binning import find_thresholds
from thetalab.models.trees.boosting import Booster, Tree
from thetalab.models.trees.growing import TreeGrower
from thetalab.models.trees.sampling import ColumnSampler
from thetalab.objectives import find_loss
from thetalab.optimizers import FitStatus
from thetalab.resampling import Splitter

_DEEPEST, _FEWEST_COLUMNS = 10, 4
# λ = 1 weighs as much as this many rows of unit curvature.
_ROWS_PER_LAMBDA = 4
# A longer table is boosted a part at a time, so that a round's time does not grow with it.
_ROWS_PER_PART = 50_000
_ROUNDS, _UNCHECKED_ROUNDS, _MANY_OUTPUTS, _PATIENCE = 600, 60, 20, 40
# Once every row is learned from and the folds are averaged, a few more trees than the holdout's best pay.
_MORE_SHARE, _MORE_TREES = 1.2, 5


@dataclass(frozen=True)
class BoostedTreesSpec(WithLoss):
    name: str = "boosted_trees"
    rounds: int | None = whole(None)
    """The most trees. None is 600, fewer beyond 20 outputs, and 60 where no rows are held out."""
    learning_rate: float = positive(0.06, most=1)
    """The share of each Newton step that is taken, times the cube root of the number of outputs."""
    depth: int = whole(6, most=_DEEPEST)
    bins: int = one_of(32, known=(16, 32, 64, 128, 256))
    """How many places to split a column one tree considers."""
    row_share: float = positive(0.5, most=1)
    max_rows: int = whole(4000)
    column_share: float = positive(0.6, most=1)
    max_columns: int = whole(16)
    holdout: float = not_negative(0.15, most=0.5)
    """The share of rows that choose the number of trees. With 0, all `rounds` are kept."""


def fit_boosted_trees(
    request: FitRequest[BoostedTreesSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    train, held_out = request.holdout(request.spec.holdout)
    for penalty in penalties:
        booster = _booster(request, train, penalty.strength)
        trees, evidence = _stop_early(request, booster, held_out)
        if len(held_out) and request.in_time:
            # The held-out rows are the latest, and may need splits that no earlier row calls for.
            booster = _booster(request, np.arange(len(request.examples)), penalty.strength)
            trees = [tree for tree, _, _ in islice(booster.rounds(held_out[:0]), len(trees))]
        elif len(held_out) and len(booster.parts) == 1:
            trees = booster.with_leaves_from_all_rows(trees)
        yield Fit(booster.model(trees), evidence)


def _booster(request: FitRequest[BoostedTreesSpec], rows: Ints, strength: float) -> Booster:
    spec, (_, n), (_, k) = request.spec, request.examples.X.shape, request.examples.Y.shape
    rng, output = np.random.default_rng(spec.seed), Output.for_task(request.task, loss=spec.loss)
    # Each part is a small copy of the table, with rows of every class, group and time.
    count = math.ceil(len(rows) / _ROWS_PER_PART)
    pieces = Splitter(request.splitter.strata[rows]).pieces(count, spec.seed)
    parts = [rows[pieces == piece] for piece in range(count)]
    columns = min(max(math.ceil(spec.column_share * n), _FEWEST_COLUMNS), spec.max_columns)
    ridge, sampler = _ROWS_PER_LAMBDA * strength, ColumnSampler(n, columns, rng)
    grower = TreeGrower(spec.depth, spec.bins, ridge, spec.row_share, spec.max_rows, sampler, rng)
    targets = ScaledTargets.of(request.task, request.examples, find_loss(output.loss))
    # A tree that is shared by many outputs does less for each of them.
    rate = min(spec.learning_rate * k ** (1 / 3), 1)
    return Booster(targets, output, parts, find_thresholds(request.examples.X[parts[0]]), grower, rate)


def _stop_early(
    request: FitRequest[BoostedTreesSpec], booster: Booster, held_out: Ints
) -> tuple[list[Tree], Evidence]:
    """Boost until the held-out rows stop improving. With none, every round is kept."""
    usual = min(_ROUNDS, math.ceil(_ROUNDS * _MANY_OUTPUTS / request.examples.Y.shape[1]))
    usual = usual if len(held_out) else _UNCHECKED_ROUNDS
    most = request.optimizer_spec.max_iter or request.spec.rounds or usual
    status: FitStatus = "out_of_iterations" if len(held_out) else "completed"
    trees, costs, held_out_costs, best = [], [], [], 0
    for done, (tree, cost, held_out_cost) in enumerate(islice(booster.rounds(held_out), most + 1)):
        trees.append(tree)
        costs.append(cost)
        held_out_costs.append(held_out_cost)
        request.on_step(done, most)
        if held_out_cost < held_out_costs[best] or not len(held_out):
            best = done
        if done > _MORE_SHARE * best + _PATIENCE:
            status = "stopped_early"
            break
    kept = min(round(_MORE_SHARE * best) + _MORE_TREES, done)
    history = np.array(held_out_costs) if len(held_out) else None
    return trees[:kept], replace(request.own_evidence(status, costs, trees=kept), held_out_history=history)


def _remedies(spec: BoostedTreesSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    if spec.depth < _DEEPEST:
        yield Remedy("high_bias", "Grow deeper trees.", {"model.depth": min(spec.depth + 2, _DEEPEST)})
    if spec.depth > 1:
        yield Remedy("high_variance", "Grow shallower trees.", {"model.depth": spec.depth // 2})


FAMILIES = (
    Family(
        spec=BoostedTreesSpec,
        tasks=EVERY_TASK,
        fit=fit_boosted_trees,
        flexibility=2.5,
        default_optimizer=lambda task, spec, examples: "boosting",
        needs_l2=True,
        size=lambda spec: spec.depth,
        remedies=_remedies,
    ),
)
