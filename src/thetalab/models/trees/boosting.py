"""Gradient boosting: each round adds a small tree that corrects the scores so far.

    hypothesis   z(x) = b + Σ over the trees of the value of the leaf that x reaches
    cost         J = (1/m) Σ loss(z(x), y)
    gradient     g = ∂loss/∂z and h = ∂²loss/∂z² for each row. With their sums G and H over a node's rows,
                 its value is Newton's step −G / H, drawn towards its parent's value by the penalty

One tree serves every output, with a value for each in its leaves. Arrays are (k, m) here, as NumPy is
quickest along the last axis.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.support.model import Output
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.trees.binning import THRESHOLDS, encode
from thetalab.models.trees.growing import TreeGrower
from thetalab.models.trees.walking import TreesModel
from thetalab.objectives import Examples

_LARGEST_LOG_STEP = 5
_ROUNDS_PER_PART = 32

Grow = Callable[[Floats, Floats], tuple[Ints, Ints]]
"""(G, H) → a tree's splits, and the leaf of each row."""


class Tree(NamedTuple):
    splits: Ints
    values: Floats


@dataclass(frozen=True)
class Booster:
    targets: ScaledTargets
    output: Output
    parts: list[Ints]
    """The rows to learn from. Several parts take turns."""
    thresholds: Floats
    grower: TreeGrower
    rate: float

    def boost(self, Z: Floats, Y: Floats, weights: Floats, grow: Grow) -> Iterator[tuple[Tree, Floats]]:
        """Tree after tree, each with the rows' losses before it is added. Z, Y and weights are by row."""
        loss = self.targets.loss
        Z, Y, weights = (each.T.astype(np.float32, order="C") for each in (Z, Y, weights))
        while True:
            losses, slopes = loss.evaluate(Z.T, Y.T)
            G, H = weights * slopes.T, weights * loss.curvature(Z.T, Y.T).T
            splits, leaves = grow(G, H)
            values = self._step(self.grower.leaf_values(leaves, G, H))
            Z += values.take(leaves, axis=1)
            yield Tree(splits, values), losses.T.sum(axis=0)

    def _step(self, newton: Floats) -> Floats:
        if self.targets.loss.log_link:  # Newton's step overshoots where a count is far above its prediction.
            newton = np.minimum(newton, _LARGEST_LOG_STEP)
        return (self.rate * newton).astype(np.float32)

    def rounds(self, held_out: Ints) -> Iterator[tuple[Tree, float, float]]:
        """Each new tree, with the cost before it on the rows learned from and on those held out."""
        trees: list[Tree] = []
        for rows in cycle(self.parts):
            part = self.targets.examples.take(np.concatenate([rows, held_out]))
            # Held-out rows go down every tree with a weight of 0, which keeps their scores up to date.
            weights = _weights(part)
            held_out_weights, weights[len(rows) :] = weights[len(rows) :].copy(), 0
            shares, held_out_shares = weights / weights.sum(), held_out_weights / held_out_weights.sum()
            grow = partial(self.grower.grow, encode(part.X, self.thresholds))
            steps = self.boost(self._scaled_model(trees).scores(part.X), part.Y, weights, grow)
            for tree, losses in islice(steps, _ROUNDS_PER_PART if len(self.parts) > 1 else None):
                trees.append(tree)
                yield tree, float(losses @ shares), float(losses[len(rows) :] @ held_out_shares)

    def with_leaves_from_all_rows(self, trees: list[Tree]) -> list[Tree]:
        """The same splits, boosted again so that the leaves' values learn from the held-out rows too."""
        rows = self.targets.examples
        leaves = chain.from_iterable(reached for _, reached in self._scaled_model(trees).walk(rows.X))
        grown = zip((tree.splits for tree in trees), leaves, strict=True)
        start = self._scaled_model([]).scores(rows.X)
        steps = self.boost(start, rows.Y, _weights(rows), lambda G, H: next(grown))
        return [tree for tree, _ in islice(steps, len(trees))]

    def model(self, trees: list[Tree]) -> TreesModel:
        """The trees' sum, in the targets' own units."""
        scaled, factor = self._scaled_model(trees), self.targets.factor
        return replace(scaled, factor=factor, intercept=scaled.intercept * factor + self.targets.offset)

    def _scaled_model(self, trees: list[Tree]) -> TreesModel:
        start, leaves = self.targets.constant_scores, 1 << self.grower.depth
        questions, splits = np.unique(np.array([tree.splits for tree in trees], np.intp), return_inverse=True)
        values = np.array([tree.values.T for tree in trees], np.float32).reshape(-1, leaves, len(start))
        splits = splits.reshape(-1, leaves - 1).astype(np.min_scalar_type(len(questions)))
        columns, thresholds = questions // THRESHOLDS, self.thresholds.take(questions)
        return TreesModel(columns, thresholds, splits, values, np.ones_like(start), start, self.output)


def _weights(examples: Examples) -> Floats:
    return (np.ones(len(examples)) if examples.repeats is None else examples.repeats).astype(np.float32)
