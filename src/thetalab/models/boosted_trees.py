"""Gradient-boosted trees: each round adds a small tree that corrects the scores so far.

    hypothesis   z(x) = b + Σ over the trees of the value of the leaf that x reaches
    cost         J = (1/m) Σ loss(z(x), y)
    gradient     g = ∂loss/∂z and h = ∂²loss/∂z² for each row. With their sums G and H over a node's rows,
                 its value is Newton's step −G / H, drawn towards its parent's value by the penalty

One tree serves every output, with a value for each in its leaves.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.holdout import hold_out
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.support.tree_growing import THRESHOLDS, TreeGrower, encode, find_thresholds
from thetalab.models.support.tree_sampling import ColumnSampler, sample_rows
from thetalab.models.support.tree_walking import walk_bits, walk_rows
from thetalab.models.support.values import require_positive, require_share, require_whole
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import Loss, find_loss

_DEEPEST, _BINS = 10, (16, 32, 64, 128, 256)
_FEW_ROWS, _FEWEST_COLUMNS = 8, 4
# λ = 1 weighs as much as this many rows of unit curvature.
_ROWS_PER_LAMBDA = 4
_LARGEST_LOG_STEP = 5
# A longer table is boosted a part at a time, so that a round's time does not grow with it.
_ROWS_PER_PART, _ROUNDS_PER_PART = 50_000, 32
_ROUNDS, _UNCHECKED_ROUNDS, _MANY_OUTPUTS, _PATIENCE = 600, 60, 20, 40
# Once every row is learned from and the folds are averaged, a few more trees than the holdout's best pay.
_MORE_SHARE, _MORE_TREES = 1.2, 5

# The hypothesis


@stored
@dataclass(frozen=True)
class TreesModel(Model):
    columns: Ints
    thresholds: Floats
    """With `columns`, the questions that the trees ask: is x[column] > threshold?"""
    splits: Ints
    """(trees, 2ᵈ − 1): each split's question."""
    values: Floats
    """(trees, 2ᵈ, k): each leaf's values, in units of `factor`."""
    factor: Floats
    intercept: Floats
    output: Output

    def scores(self, X: Floats) -> Floats:
        if len(X) <= _FEW_ROWS:
            leaves = walk_rows(X.T[self.columns] > self.thresholds[:, None], self.splits)
            Z = self.values[np.arange(len(leaves))[:, None], leaves].sum(axis=0, dtype=np.float64)
        else:
            Z = np.concatenate([self._sum_of_leaves(X[rows]) for rows in row_blocks(len(X), 1, 8192)])
        scores: Floats = Z * self.factor + self.intercept
        return scores

    def _sum_of_leaves(self, X: Floats) -> Floats:
        features = np.ascontiguousarray(X.T)
        answers = np.empty((len(self.columns), math.ceil(len(X) / 8)), np.uint8)
        for column, questions in self._questions_by_column:
            answers[questions] = np.packbits(features[column] > self.thresholds[questions, None], axis=1)
        _, leaves, k = self.values.shape
        Z = np.zeros((len(X), k))
        for trees in row_blocks(len(self.splits), len(X) * k, 2**16):
            values, reached = self.values[trees], walk_bits(answers, self.splits[trees], len(X))
            places = reached + leaves * np.arange(len(values))[:, None]
            Z += values.reshape(-1, k).astype(np.float64).take(places, axis=0).sum(axis=0)
        return Z

    @cached_property
    def _questions_by_column(self) -> list[tuple[int, slice]]:
        columns, starts, counts = np.unique(self.columns, return_index=True, return_counts=True)
        return list(zip(columns, map(slice, starts, starts + counts), strict=True))


# The cost and its gradient. Arrays are (k, m) here, as NumPy is quickest along the last axis.


def derivatives(loss: Loss, Z: Floats, Y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's loss, and its weighted g and h."""
    losses, slopes = loss.evaluate(Z.T, Y.T)
    return losses.T.sum(axis=0), slopes.T * weights, loss.curvature(Z.T, Y.T).T * weights


def leaf_values(leaves: Ints, G: Floats, H: Floats, depth: int, ridge: float) -> Floats:
    """(k, 2ᵈ). From the root down, a node's value is (λ · its parent's − G) / (λ + H)."""
    k = len(G)
    cells = (leaves + (np.arange(k) << depth)[:, None]).ravel()
    sums = np.array([np.bincount(cells, each.ravel(), k << depth) for each in (G, H)])
    values = np.zeros((k, 1, 1))
    for level in range(depth):
        gradient, curvature = sums.reshape(2, k, -1, 2, 1 << level).sum(axis=2)
        values = ((ridge * values - gradient) / (ridge + curvature)).reshape(k, 1, -1)
    return values[:, 0]


# The fit


@dataclass(frozen=True)
class BoostedTreesSpec(WithLoss):
    name: str = "boosted_trees"
    rounds: int | None = None
    """The most trees. None is 600, fewer beyond 20 outputs, and 60 where no rows are held out."""
    learning_rate: float = 0.06
    """The share of each Newton step that is taken, times the cube root of the number of outputs."""
    depth: int = 6
    bins: int = 32
    """How many places to split a column one tree considers."""
    row_share: float = 0.5
    max_rows: int = 4000
    column_share: float = 0.6
    max_columns: int = 16
    holdout: float = 0.15
    """The share of rows that choose the number of trees. With 0, all `rounds` are kept."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rounds is not None:
            require_whole("model.rounds", self.rounds)
        for key in ("depth", "max_rows", "max_columns"):
            require_whole(f"model.{key}", getattr(self, key))
        for key in ("learning_rate", "row_share", "column_share"):
            require_positive(f"model.{key}", getattr(self, key))
            require_share(f"model.{key}", getattr(self, key))
        require_share("model.holdout", self.holdout, most=0.5)
        if self.depth > _DEEPEST:
            raise UserError(f"model.depth must be at most {_DEEPEST}, not {self.depth}.")
        if self.bins not in _BINS:
            raise UserError(f"model.bins must be one of {', '.join(map(str, _BINS))}, not {self.bins!r}.")


class Booster:
    """The trees so far, and the steps that add to them."""

    def __init__(self, request: FitRequest[BoostedTreesSpec], strength: float) -> None:
        spec = self.spec = request.spec
        self.output = Output.for_task(request.task, loss=spec.loss)
        self.loss = find_loss(self.output.loss)
        self.targets = ScaledTargets.of(request.task, request.examples, self.loss)
        self.rng = np.random.default_rng(spec.seed)
        self.kept, self.held = hold_out(request.task, request.examples.Y, spec.holdout, spec.seed)
        self.thresholds = find_thresholds(request.examples.X[self.kept[:_ROWS_PER_PART]])

        n, k = request.examples.X.shape[1], request.examples.Y.shape[1]
        usual = min(_ROUNDS, math.ceil(_ROUNDS * _MANY_OUTPUTS / k)) if len(self.held) else _UNCHECKED_ROUNDS
        self.rounds = request.optimizer_spec.max_iter or spec.rounds or usual
        # A tree that is shared by many outputs does less for each of them.
        self.rate = min(spec.learning_rate * k ** (1 / 3), 1)
        self.ridge = _ROWS_PER_LAMBDA * strength
        self.grower = TreeGrower(spec.depth, spec.bins, max(self.ridge, 1e-3), self.rng)
        columns = min(max(math.ceil(spec.column_share * n), _FEWEST_COLUMNS), spec.max_columns)
        self.column_sampler = ColumnSampler(n, columns, self.rng)

        self.splits: list[Ints] = []
        self.values: list[Floats] = []
        self.leaves: list[Ints] = []
        """For each tree of the latest part, the leaf of each of that part's rows."""

    def boost(self) -> Iterator[tuple[float, float]]:
        """The cost on the rows learned from and on those held out: at the start, and after each tree."""
        parts = np.array_split(self.kept, math.ceil(len(self.kept) / _ROWS_PER_PART))
        for rows in cycle(parts):
            part = self.targets.examples.take(np.concatenate([rows, self.held]))
            codes, (Y, weights) = encode(part.X, self.thresholds), _transposed(part)
            held_weights, weights[len(rows) :] = weights[len(rows) :].copy(), 0
            shares, held_shares = weights / weights.sum(), held_weights / (held_weights.sum() or 1)
            Z = self._model(np.ones(len(Y)), np.zeros(len(Y))).scores(part.X).T.astype(np.float32, order="C")
            self.leaves = []
            while len(parts) == 1 or len(self.leaves) < _ROUNDS_PER_PART:
                losses, G, H = derivatives(self.loss, Z, Y, weights)
                yield float(losses @ shares), float(losses[len(rows) :] @ held_shares)
                Z += self._add_tree(codes, G, H)

    def _add_tree(self, codes: Ints, G: Floats, H: Floats) -> Floats:
        count = min(self.spec.row_share * codes.shape[1], self.spec.max_rows)
        columns = self.column_sampler.draw()
        tree = self.grower.grow(codes, columns, *sample_rows(G, H, count, self.rng))
        self.column_sampler.record(columns, tree.gains)
        self.splits.append(tree.splits)
        self.values.append(self._step(tree.leaves, G, H))
        self.leaves.append(tree.leaves.astype(np.uint16))
        return self.values[-1].take(tree.leaves, axis=1)

    def _step(self, leaves: Ints, G: Floats, H: Floats) -> Floats:
        values = leaf_values(leaves, G, H, self.spec.depth, self.ridge)
        if self.loss.log_link:  # Newton's step overshoots where a count is far above its prediction.
            values = np.minimum(values, _LARGEST_LOG_STEP)
        return (self.rate * values).astype(np.float32)

    def finish(self, trees: int) -> TreesModel:
        """Keep the first trees. Their leaves then learn from the held-out rows too, where those matter."""
        del self.splits[trees:], self.values[trees:]
        if len(self.held) and len(self.kept) <= _ROWS_PER_PART:
            Y, weights = _transposed(self.targets.examples.take(np.concatenate([self.kept, self.held])))
            Z = np.zeros_like(Y) + self.targets.constant_scores[:, None].astype(np.float32)
            for tree, leaves in enumerate(self.leaves[:trees]):
                self.values[tree] = self._step(leaves, *derivatives(self.loss, Z, Y, weights)[1:])
                Z += self.values[tree].take(leaves, axis=1)
        return self._model(self.targets.factor, self.targets.offset)

    def _model(self, factor: Floats, offset: Floats) -> TreesModel:
        leaves = 1 << self.spec.depth
        questions, splits = np.unique(np.array(self.splits, np.intp), return_inverse=True)
        return TreesModel(
            questions // THRESHOLDS,
            self.thresholds.take(questions),
            splits.reshape(-1, leaves - 1).astype(np.min_scalar_type(len(questions))),
            np.array(self.values, np.float32).reshape(-1, len(factor), leaves).transpose(0, 2, 1).copy(),
            factor,
            self.targets.constant_scores * factor + offset,
            self.output,
        )


def _transposed(examples: Examples) -> tuple[Floats, Floats]:
    """The targets (k, m) and the rows' weights (m,), in float32."""
    weights = np.ones(len(examples)) if examples.repeats is None else examples.repeats
    return examples.Y.T.astype(np.float32, order="C"), weights.astype(np.float32)


def fit_boosted_trees(
    request: FitRequest[BoostedTreesSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    for penalty in penalties:
        booster = Booster(request, penalty.strength)
        costs, best, best_cost = [], 0, math.inf
        for trees, (cost, held_cost) in enumerate(booster.boost()):
            costs.append(cost)
            request.on_step(trees, booster.rounds)
            if held_cost < best_cost or not len(booster.held):
                best, best_cost = trees, held_cost
            if trees == booster.rounds or trees > _MORE_SHARE * best + _PATIENCE:
                break
        kept = min(round(_MORE_SHARE * best) + _MORE_TREES, trees)
        figures = {"trees": float(kept)}
        evidence = Evidence("stopped_early", "boosting", trees, np.array(costs), figures, stochastic=True)
        yield Fit(booster.finish(kept), evidence)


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
