"""A sum of trees of any shape, and finding the leaf that each row reaches in each.

The nodes of all trees are listed together, a level at a time: every root, then their children, and so on.
So the children of the j-th node that splits are the j-th pair after the roots, and no links are stored.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.models.support.model import Model, Output
from thetalab.models.trees.bit_walking import MOST_LEAVES, BitWalk
from thetalab.objectives import row_blocks

_FEWEST_ROWS_IN_BITS, _ROWS_IN_BITS = 64, 8000
# So many cells, and so many pairs of a row and a tree, stay in the processor's cache.
_CELLS_WALKED, _WALKERS = 2**17, 2**14
_STEPS_PER_CHECK = 5


class Nodes(NamedTuple):
    """Trees with their links written out. A row goes to `left`, or with the answer yes to `left` + 1."""

    roots: Ints
    questions: Ints
    left: Ints
    """A leaf points to itself, and its question is not read."""


@stored
@dataclass(frozen=True)
class TreesModel(Model):
    columns: Ints
    thresholds: Floats
    """With `columns`, the questions that the trees ask: is x[column] > threshold?"""
    splits: Ints
    """Each node's question. A leaf has the number after the last question."""
    values: Floats
    """(leaves, k), in the order of the nodes and in units of `factor`."""
    factor: Floats
    intercept: Floats
    output: Output

    @classmethod
    def of(
        cls,
        nodes: Nodes,
        values: Floats,
        questions: tuple[Ints, Floats],
        scale: tuple[Floats, Floats],
        output: Output,
    ) -> Self:
        """From nodes in any order, with (nodes, k) `values`. Only the questions that are asked are kept."""
        levels = [nodes.roots]
        while len(level := levels[-1]):
            left = nodes.left[level]
            levels.append((left[left != level, None] + np.arange(2)).ravel())
        order = np.concatenate(levels)
        is_leaf = nodes.left[order] == order
        asked, numbers = np.unique(nodes.questions[order[~is_leaf]], return_inverse=True)
        splits = np.full(len(order), len(asked), np.min_scalar_type(len(asked)))
        splits[~is_leaf] = numbers
        columns, thresholds = questions
        leaves = values[order[is_leaf]].astype(np.float32)
        return cls(columns[asked], thresholds[asked], splits, leaves, *scale, output)

    @cached_property
    def nodes(self) -> Nodes:
        is_leaf, count = self.splits == len(self.columns), 2 * len(self.values) - len(self.splits)
        left = count + 2 * (np.cumsum(~is_leaf, dtype=np.int32) - 1)
        left[is_leaf] = np.flatnonzero(is_leaf)
        return Nodes(np.arange(count), self.splits, left)

    @cached_property
    def leaf_numbers(self) -> Ints:
        """For each node that is a leaf, its row of `values`."""
        return np.cumsum(self.splits == len(self.columns), dtype=np.int32) - 1

    @property
    def is_shallow(self) -> bool:
        """Whether its trees are small enough to walk many rows in bits, which is far quicker."""
        return self._bit_walk is not None

    def scores(self, X: Floats) -> Floats:
        Z = np.zeros((len(X), len(self.intercept)))
        if len(X) >= _FEWEST_ROWS_IN_BITS and self._bit_walk:
            for rows in row_blocks(len(X), 1, _ROWS_IN_BITS):
                self._bit_walk.add_values(X[rows], Z[rows])
        else:
            for rows in row_blocks(len(X), X.shape[1], _CELLS_WALKED):
                self._walk(X[rows], Z[rows])
        scores: Floats = Z * self.factor + self.intercept
        return scores

    def _walk(self, X: Floats, Z: Floats) -> None:
        """Add to Z the values that the rows reach, a step at a time in a few trees at once."""
        roots, steps = self.nodes.roots, self._steps
        cells = np.ascontiguousarray(X).ravel() if X.size else np.zeros(1)
        for trees in row_blocks(len(roots), len(X), _WALKERS):
            node: Ints = roots[trees].repeat(len(X))
            reached = node.copy()
            places: Ints = np.arange(len(node))
            starts: Ints = places % len(X) * X.shape[1]
            while len(node):
                for _ in range(_STEPS_PER_CHECK):
                    before, step = node, steps.take(node)
                    yes = cells.take(starts + step["column"]) > step["threshold"]
                    node = np.add(step["left"], yes, dtype=np.intp)
                reached[places] = node
                on_the_way = (node != before).nonzero()[0]
                node, places, starts = (each.take(on_the_way) for each in (node, places, starts))
            values = self.values.take(self.leaf_numbers.take(reached), axis=0)
            Z += values.reshape(-1, *Z.shape).sum(axis=0, dtype=np.float64)

    @cached_property
    def _steps(self) -> np.ndarray:
        """All that a step needs of each node, side by side in memory. At a leaf the answer is never yes."""
        steps = np.empty(len(self.splits), [("left", "i4"), ("column", "i4"), ("threshold", "f8")])
        steps["left"], steps["column"] = self.nodes.left, np.append(self.columns, 0)[self.splits]
        steps["threshold"] = np.append(self.thresholds, np.inf)[self.splits]
        return steps

    @cached_property
    def _bit_walk(self) -> BitWalk | None:
        roots, _, left = self.nodes
        if len(self.values) > MOST_LEAVES * len(roots):
            return None
        counts, level, owners = np.ones(len(roots), int), roots, np.arange(len(roots))
        while (splits := left[level] != level).any():
            owners = owners[splits]
            counts += np.bincount(owners, minlength=len(roots))
            level, owners = (left[level[splits], None] + np.arange(2)).ravel(), owners.repeat(2)
        return BitWalk.of(self, counts) if counts.max(initial=0) <= MOST_LEAVES else None
