"""A forest of extremely randomized trees.

    hypothesis   h(x) = the mean, over the trees, of the mean target in the leaf that x reaches
    cost         each split lowers Σ (y − its node's mean)², where classes are 0/1 targets

Its deep trees follow single rows, so it does well where new rows nearly repeat old ones.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import ModelSpec, PenaltySpec
from thetalab.models.support.evidence import Fit
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.values import positive, whole
from thetalab.models.trees.binning import as_questions, encode, find_thresholds
from thetalab.models.trees.random_trees import RandomTrees
from thetalab.models.trees.walking import Nodes, TreesModel
from thetalab.objectives import find_loss
from thetalab.resampling import sample

_THRESHOLDS = 1024
# λ = 1 draws a node towards its parent as much as this many rows would.
_ROWS_PER_LAMBDA = 0.25
# Trees are grown together until they hold this many rows, which still fit the processor's cache.
_ROWS_AT_ONCE = 20_000
_LEAST_PROBABILITY = 1e-3


@stored
@dataclass(frozen=True)
class ForestModel(Model):
    """For classes. The trees add up to probabilities, whose logarithms or log odds are the scores."""

    trees: TreesModel
    output: Output

    def scores(self, X: Floats) -> Floats:
        P = self.trees.scores(X).clip(1e-12, 1 - 1e-12)
        scores: Floats = np.log(P if find_loss(self.output.loss).couples_outputs else P / (1 - P))
        return scores


@dataclass(frozen=True)
class ForestSpec(ModelSpec):
    name: str = "forest"
    trees: int = whole(100)
    min_rows: int = whole(1)
    """The fewest rows in a leaf."""
    column_share: float = positive(0.5, most=1)
    max_columns: int = whole(16)
    """With `column_share`, how many columns a node draws."""
    max_rows: int = whole(30_000)
    """The most rows of one tree. In a longer table each tree draws its own."""


def fit_forest(request: FitRequest[ForestSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    spec, examples, output = request.spec, request.examples, Output.for_task(request.task)
    (m, n), centre = examples.X.shape, examples.target_centre
    unit = (
        np.sqrt(examples.shares @ (examples.Y - centre) ** 2)
        if request.task == "regression"
        else np.ones_like(centre)
    )
    Y = ((examples.Y - centre) / np.where(unit > 0, unit, 1)).T.astype(np.float32, order="C")
    weights = (np.ones(m) if examples.repeats is None else examples.repeats).astype(np.float32)
    thresholds = find_thresholds(examples.X[sample(m, 100_000, spec.seed)], _THRESHOLDS)
    codes = encode(examples.X, thresholds)
    candidates = min(math.ceil(spec.column_share * n), spec.max_columns)
    leaves = spec.trees * min(m, spec.max_rows) // spec.min_rows
    mend = "Raise model.min_rows, or lower model.trees."
    require_memory(2 * leaves * (16 + 8 * len(Y)), f"A forest of {leaves:,} leaves", mend)
    together, chances = max(1, _ROWS_AT_ONCE // m), _chances(codes)
    for penalty in penalties:
        rng, ridge = np.random.default_rng(spec.seed), _ROWS_PER_LAMBDA * penalty.strength
        grower = RandomTrees(codes, _THRESHOLDS, Y, weights, chances, candidates, spec.min_rows, ridge, rng)
        grown = []
        for done in range(0, spec.trees, together):
            request.on_step(done, spec.trees)
            rows = sample(m, spec.max_rows, spec.seed + done)
            grown.append(grower.grow(min(together, spec.trees - done), rows))
        nodes, values = _side_by_side(grown)
        if request.task == "regression":
            scale = unit / spec.trees, centre
            model: Model = TreesModel.of(nodes, values, as_questions(thresholds), scale, output)
        else:  # A little of the classes' shares is mixed in, so that no class is ever ruled out.
            shares = (m * centre + 0.5) / (m + (0.5 * len(centre) if request.task == "multiclass" else 1))
            kept = 1 - _LEAST_PROBABILITY
            scale = kept * unit / spec.trees, kept * centre + _LEAST_PROBABILITY * shares
            trees = TreesModel.of(nodes, values, as_questions(thresholds), scale, Output("squared"))
            model = ForestModel(trees, output)
        some = examples.take(sample(m, 500, spec.seed))
        cost = model.cost(model.scores(some.X), some.Y)
        yield Fit(model, request.own_evidence("completed", [cost], trees=spec.trees))


def _chances(codes: Ints) -> Floats:
    """A column in which most rows agree, as a rare flag, seldom splits a node, and is drawn less often."""
    some = codes[:, sample(codes.shape[1], 2000)]
    agreeing = np.array([np.square(np.bincount(each) / len(each)).sum() for each in some])
    spread = np.sqrt(np.maximum(1 - agreeing, 1e-4))
    return np.asarray(spread / spread.sum())


def _side_by_side(grown: Sequence[tuple[Nodes, Floats]]) -> tuple[Nodes, Floats]:
    starts = np.cumsum([0, *(len(values) for _, values in grown[:-1])])
    moved = [
        (roots + start, questions, left + start)
        for start, ((roots, questions, left), _) in zip(starts, grown, strict=True)
    ]
    return Nodes(*map(np.concatenate, zip(*moved, strict=True))), np.vstack([values for _, values in grown])


def _remedies(spec: ForestSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    if spec.min_rows > 1:
        yield Remedy("high_bias", "Allow smaller leaves.", {"model.min_rows": 1})
    yield Remedy("high_variance", "Ask for larger leaves.", {"model.min_rows": 5 * spec.min_rows})


FAMILIES = (
    Family(
        spec=ForestSpec,
        tasks=EVERY_TASK,
        fit=fit_forest,
        flexibility=2.7,
        default_optimizer=lambda task, spec, examples: "random_splits",
        needs_l2=True,
        size=lambda spec: spec.trees / spec.min_rows,
        remedies=_remedies,
    ),
)
