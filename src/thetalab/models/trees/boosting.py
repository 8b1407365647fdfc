"""Gradient boosting: each round adds a small tree that corrects the scores so far.

    hypothesis   z(x) = b + Σ over the trees of the value of the leaf that x reaches
    cost         J = (1/m) Σ loss(z(x), y)
    gradient     g = ∂loss/∂z and h = ∂²loss/∂z² for each row. With their sums G and H over a node's rows,
                 its value is Newton's step −G / H, drawn towards its parent's value by the penalty

One tree serves every output, with a value for each in its leaves. Arrays are (k, m) here, as NumPy is
quickest along the last axis.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.support.model import Output
from thetalab.models.support.target_scaling import ScaledTargets
from thetalab.models.trees.binning import THRESHOLDS, as_questions, encode
from thetalab.models.trees.growing import TreeGrower, Wave, leaves_reached
from thetalab.models.trees.leaf_values import leaf_values
from thetalab.models.trees.walking import Nodes, TreesModel
from thetalab.objectives import Examples, row_blocks

_LARGEST_LOG_STEP = 5
_ROUNDS_PER_PART = 32


class Tree(NamedTuple):
    waves: list[Wave]
    values: Floats
    """(k, leaves)."""


@dataclass
class _Rows:
    """Some rows as boosting reads them, with their scores from the first `trees` trees."""

    codes: Ints
    Y: Floats
    weights: Floats
    Z: Floats
    trees: int = 0

    def add(self, tree: Tree, leaves: "Ints | None" = None) -> None:
        self.Z += tree.values.take(
            leaves_reached(tree.waves, self.codes) if leaves is None else leaves, axis=1
        )
        self.trees += 1


@dataclass(frozen=True)
class Booster:
    targets: ScaledTargets
    output: Output
    parts: list[Ints]
    """The rows to learn from. Several parts take turns."""
    thresholds: Floats
    grower: TreeGrower
    rate: float

    def rounds(self, held_out: Examples) -> Iterator[tuple[Tree, float, float]]:
        """Each new tree, with the cost before it on the rows learned from and on those held out."""
        trees: list[Tree] = []
        # Held-out rows go down every tree with a weight of 0, which keeps their scores up to date.
        parts = (self._rows(rows, held_out) for rows in self.parts)
        held_out_shares = _weights(held_out) / _weights(held_out).sum()
        for part in cycle(parts):
            for tree in trees[part.trees :]:
                part.add(tree)
            shares = part.weights / part.weights.sum()
            for _ in range(_ROUNDS_PER_PART):
                losses, G, H = self._derivatives(part)
                waves, leaves = self.grower.grow(part.codes, G, H)
                trees.append(self._tree(waves, leaves, G, H))
                part.add(trees[-1], leaves)
                held = losses[len(losses) - len(held_out) :]
                yield trees[-1], float(losses @ shares), float(held @ held_out_shares)

    def with_leaves_from_all_rows(self, trees: Sequence[Tree]) -> list[Tree]:
        """The same splits, boosted again so that the leaves' values learn from the held-out rows too."""
        rows, boosted = (
            self._rows(np.arange(len(self.targets.examples)), self.targets.examples.take(slice(0))),
            [],
        )
        for waves, _ in trees:
            leaves = leaves_reached(waves, rows.codes)
            boosted.append(self._tree(waves, leaves, *self._derivatives(rows)[1:]))
            rows.add(boosted[-1], leaves)
        return boosted

    def model(self, trees: Sequence[Tree]) -> TreesModel:
        """The trees' sum, in the targets' own units."""
        start, factor = self.targets.constant_scores, self.targets.factor
        scale = factor, start * factor + self.targets.offset
        return TreesModel.of(*_nodes(trees, len(start)), as_questions(self.thresholds), scale, self.output)

    def _rows(self, rows: Ints, held_out: Examples) -> _Rows:
        X = self.targets.examples.X
        blocks = chain((X[rows[some]] for some in row_blocks(len(rows), X.shape[1])), [held_out.X])
        codes = np.hstack([encode(block, self.thresholds) for block in blocks])
        learned = replace(self.targets.examples, X=X[:, :0]).take(rows)
        Y = np.vstack([learned.Y, held_out.Y]).T.astype(np.float32, order="C")
        Z = self.targets.constant_scores.astype(np.float32)[:, None].repeat(Y.shape[1], axis=1)
        return _Rows(codes, Y, np.pad(_weights(learned), (0, len(held_out))), Z)

    def _derivatives(self, rows: _Rows) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, and its weighted gradients and curvatures."""
        loss, Z, Y = self.targets.loss, rows.Z.T, rows.Y.T
        losses, slopes = loss.evaluate(Z, Y)
        return losses.T.sum(axis=0), rows.weights * slopes.T, rows.weights * loss.curvature(Z, Y).T

    def _tree(self, waves: list[Wave], leaves: Ints, G: Floats, H: Floats) -> Tree:
        newton = leaf_values(waves, leaves, G, H, self.grower.ridge, self.grower.monotone).T
        if self.targets.loss.log_link:  # Newton's step overshoots where a target is far from its prediction.
            newton = newton.clip(-_LARGEST_LOG_STEP, _LARGEST_LOG_STEP)
        return Tree(waves, (self.rate * newton).astype(np.float32, order="C"))


def _nodes(trees: Sequence[Tree], outputs: int) -> tuple[Nodes, Floats]:
    """A tree's nodes are its root, and then two children for each split."""
    roots = np.cumsum([0, *(2 * tree.values.shape[1] - 1 for tree in trees)])
    questions, left, values = np.zeros(roots[-1], int), np.arange(roots[-1]), np.zeros((roots[-1], outputs))
    for root, tree in zip(roots, trees, strict=False):
        of_leaf = np.full(tree.values.shape[1], root)
        for leaves, columns, thresholds, new in tree.waves:
            children = root + 2 * np.arange(new.start, new.stop) - 1
            questions[of_leaf[leaves]], left[of_leaf[leaves]] = columns * THRESHOLDS + thresholds, children
            of_leaf[leaves], of_leaf[new] = children, children + 1
        values[of_leaf] = tree.values.T
    return Nodes(roots[:-1], questions, left), values


def _weights(examples: Examples) -> Floats:
    return (np.ones(len(examples)) if examples.repeats is None else examples.repeats).astype(np.float32)
