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
from thetalab.models.support.stopping import judging_costs, watched_rows
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.values import not_negative, one_of, positive, whole
from thetalab.models.trees.binning import find_thresholds
from thetalab.models.trees.boosting import Booster, Tree
from thetalab.models.trees.growing import TreeGrower
from thetalab.models.trees.sampling import ColumnSampler
from thetalab.objectives import Examples, find_loss
from thetalab.optimizers import FitStatus
from thetalab.resampling import Splitter, sample

_DEEPEST, _FEWEST_COLUMNS = 24, 4
# λ = 1 weighs as much as this many rows of unit curvature.
_ROWS_PER_LAMBDA = 4
# A longer table is boosted a part at a time, so that a round's time does not grow with it.
_CELLS_PER_PART = 400_000
# In a longer table, the rows that are set aside are too few to be missed.
_MOST_BOOSTED_AGAIN = 50_000
_ROUNDS, _UNCHECKED_ROUNDS, _MANY_OUTPUTS, _PATIENCE = 600, 60, 20, 40
_ROUNDS_PER_CHECK = 10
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
    leaves: int | None = whole(None, least=2)
    """The most leaves. With fewer than the depth allows, those that gain most are split first.
    None is all that a depth of up to 10 allows, and beyond that grows with the root of the rows."""
    bins: int = one_of(32, known=(16, 32, 64, 128, 256))
    """How many places to split a column one tree considers."""
    row_share: float = positive(0.5, most=1)
    max_rows: int | None = whole(None)
    """None is 4,000, or more in a long table."""
    column_share: float = positive(0.6, most=1)
    max_columns: int = whole(16)
    holdout: float = not_negative(0.15, most=0.5)
    """The share of rows that choose the number of trees. With 0, all `rounds` are kept."""


def fit_folds(requests: Sequence[FitRequest[BoostedTreesSpec]], penalty: PenaltySpec) -> list[Fit]:
    boosters, watched = [], []
    for request in requests:
        output = Output.for_task(request.task, loss=request.spec.loss)
        targets = ScaledTargets.of(request.task, request.examples, find_loss(output.loss))
        train, held_out = watched_rows(request, targets, request.spec.holdout)
        boosters.append(_booster(request, targets, output, train, penalty.strength))
        watched.append(held_out)
    fits = []
    stopped = _stop_early(requests[0], boosters, watched)
    for request, booster, (trees, evidence) in zip(requests, boosters, stopped, strict=True):
        rows, targets = np.arange(len(request.examples)), booster.targets
        sets_rows_aside = sum(map(len, booster.parts)) < len(rows)
        if sets_rows_aside and request.in_time:
            # The held-out rows are the latest, and may need splits that no earlier row calls for.
            again = _booster(request, targets, booster.output, rows, penalty.strength)
            rounds = again.rounds(targets.examples.take(rows[:0]))
            fits.append(Fit(again.model([tree for tree, _, _ in islice(rounds, len(trees))]), evidence))
        elif sets_rows_aside and len(rows) <= _MOST_BOOSTED_AGAIN:
            fits.append(Fit(booster.model(booster.with_leaves_from_all_rows(trees)), evidence))
        else:
            fits.append(Fit(booster.model(trees), evidence))
    return fits


def _booster(
    request: FitRequest[BoostedTreesSpec], targets: ScaledTargets, output: Output, rows: Ints, strength: float
) -> Booster:
    spec, (_, n), (_, k) = request.spec, request.examples.X.shape, request.examples.Y.shape
    rng = np.random.default_rng(spec.seed)
    # Each part is a small copy of the table, with rows of every class, group and time.
    count = math.ceil(len(rows) * k / _CELLS_PER_PART)
    pieces = Splitter(request.splitter.strata[rows]).pieces(count, spec.seed)
    parts = [rows[pieces == piece] for piece in range(count)]
    columns = min(max(math.ceil(spec.column_share * n), _FEWEST_COLUMNS), spec.max_columns)
    usual_leaves = 1 << spec.depth if spec.depth <= 10 else min(max(math.isqrt(len(rows)) // 3, 16), 255)
    grower = TreeGrower(
        spec.depth,
        min(spec.leaves or usual_leaves, 1 << spec.depth),
        spec.bins,
        _ROWS_PER_LAMBDA * strength,
        spec.row_share,
        spec.max_rows or max(4000, len(parts[0]) // 6),
        ColumnSampler(n, columns, rng),
        request.monotone,
        rng,
    )
    thresholds = find_thresholds(request.examples.X[rows[sample(len(rows), 50_000, spec.seed)]])
    # A tree that is shared by many outputs does less for each of them.
    return Booster(targets, output, parts, thresholds, grower, min(spec.learning_rate * k ** (1 / 3), 1))


def _stop_early(
    request: FitRequest[BoostedTreesSpec], boosters: Sequence[Booster], watched: Sequence[Examples]
) -> Iterator[tuple[list[Tree], Evidence]]:
    """Boost until the watched rows stop improving. With none, every round is kept."""
    is_watched = len(watched[0]) > 0
    usual = min(_ROUNDS, math.ceil(_ROUNDS * _MANY_OUTPUTS / request.examples.Y.shape[1]))
    most = (
        request.optimizer_spec.max_iter or request.spec.rounds or (usual if is_watched else _UNCHECKED_ROUNDS)
    )
    runs = [booster.rounds(rows) for booster, rows in zip(boosters, watched, strict=True)]
    status: FitStatus = "out_of_iterations" if is_watched else "completed"
    rounds: list[list[tuple[Tree, float, float]]] = [[] for _ in runs]
    while len(rounds[0]) <= most:
        for run, own in zip(runs, rounds, strict=True):
            own += islice(run, min(_ROUNDS_PER_CHECK, most + 1 - len(own)))
        done = len(rounds[0]) - 1
        request.on_step(done, most)
        histories = judging_costs(np.array([[cost for _, _, cost in own] for own in rounds]))
        bests = histories.argmin(axis=1) if is_watched else np.full(len(runs), done)
        if done > _MORE_SHARE * bests.max() + _PATIENCE:
            status = "stopped_early"
            break
    for own, best, history in zip(rounds, bests, histories, strict=True):
        kept = min(round(_MORE_SHARE * best) + _MORE_TREES, done)
        evidence = request.own_evidence(status, [cost for _, cost, _ in own], trees=kept)
        yield (
            [tree for tree, _, _ in own[:kept]],
            replace(evidence, held_out_history=history if is_watched else None),
        )


def _remedies(spec: BoostedTreesSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    if spec.depth < _DEEPEST:
        yield Remedy("high_bias", "Grow deeper trees.", {"model.depth": min(spec.depth + 2, _DEEPEST)})
    if spec.depth > 1:
        yield Remedy("high_variance", "Grow shallower trees.", {"model.depth": spec.depth // 2})


FAMILIES = (
    Family(
        spec=BoostedTreesSpec,
        tasks=EVERY_TASK,
        fit=lambda request, penalties: (fit_folds([request], each)[0] for each in penalties),
        fit_folds=fit_folds,
        takes_monotone=True,
        flexibility=2.5,
        default_optimizer=lambda task, spec, examples: "boosting",
        needs_l2=True,
        size=lambda spec: spec.depth,
        remedies=_remedies,
    ),
)
