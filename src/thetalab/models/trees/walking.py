"""A sum of trees of any shape, and finding the leaf that each row reaches in each.

The nodes of all trees are listed together, a level at a time: every root, then their children, and so on.
So the children of the j-th node that splits are the j-th pair after the roots, and no links are stored.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.models.support.model import Model, Output
from thetalab.objectives import row_blocks

# Up to this depth it is quickest to ask every question of a tree, of eight rows to a byte.
_DEEPEST_IN_BITS = 8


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
        """Whether many rows are walked in bits, which is several times quicker."""
        return self._complete is not None

    def scores(self, X: Floats) -> Floats:
        Z = np.zeros((len(X), len(self.intercept)))
        for rows in row_blocks(len(X), 1, 8192):
            # So few rows do not fill the one byte that they would be packed into.
            in_bits = len(X[rows]) > 8 and self.is_shallow
            for values in self._walk_in_bits(X[rows]) if in_bits else self._walk(X[rows]):
                Z[rows] += values.sum(axis=0, dtype=np.float64)
        scores: Floats = Z * self.factor + self.intercept
        return scores

    def _walk(self, X: Floats) -> Iterator[Floats]:
        """A few trees at a time, the (trees, rows, k) values that the rows reach."""
        roots, questions, left = self.nodes
        columns, thresholds = np.append(self.columns, 0), np.append(self.thresholds, np.inf)
        cells = np.ascontiguousarray(X).ravel() if X.size else np.zeros(1)
        for trees in row_blocks(len(roots), len(X), 2**15):
            node: Ints = roots[trees].repeat(len(X))
            reached = node.copy()
            places: Ints = np.arange(len(node))
            starts: Ints = np.tile(np.arange(len(X)) * X.shape[1], len(roots[trees]))
            while len(node):
                for _ in range(4):
                    asked = questions.take(node).astype(np.intp)
                    yes = cells.take(starts + columns.take(asked)) > thresholds.take(asked)
                    node = np.add(left.take(node), yes, dtype=np.intp)
                reached[places] = node
                on_the_way = np.flatnonzero(left.take(node) != node)
                node, places, starts = (each.take(on_the_way) for each in (node, places, starts))
            yield self.values.take(self.leaf_numbers.take(reached), axis=0).reshape(
                -1, len(X), len(self.factor)
            )

    def _walk_in_bits(self, X: Floats) -> Iterator[Floats]:
        assert self._complete
        splits, values = self._complete
        features = np.ascontiguousarray(X.T)
        answers = np.zeros((len(self.columns) + 1, math.ceil(len(X) / 8)), np.uint8)
        for column, questions in self._questions_by_column:
            answers[questions] = np.packbits(features[column] > self.thresholds[questions, None], axis=1)
        for trees in row_blocks(len(splits), len(X) * len(self.factor), 2**16):
            reached = _positions(answers, splits[trees], len(X))
            places = reached + values.shape[1] * np.arange(len(reached))[:, None]
            yield values[trees].reshape(-1, values.shape[2]).take(places, axis=0)

    @cached_property
    def _complete(self) -> tuple[Ints, Floats] | None:
        """Shallow trees filled out to one depth d: (trees, 2ᵈ − 1) questions and (trees, 2ᵈ, k) values.

        The children of position p in a level of w nodes are p and p + w, so every other question after the
        root's belongs to one subtree.
        """
        roots, questions, left = self.nodes
        level, asked = roots[:, None], [questions[:0].reshape(len(roots), 0)]
        while (splits := left[level] != level).any():
            if len(asked) > _DEEPEST_IN_BITS:
                return None
            asked.append(questions[level])
            level = np.hstack([left[level], left[level] + splits])
        return np.hstack(asked), self.values[self.leaf_numbers[level]]

    @cached_property
    def _questions_by_column(self) -> list[tuple[int, slice]]:
        columns, starts, counts = np.unique(self.columns, return_index=True, return_counts=True)
        return list(zip(columns, map(slice, starts, starts + counts), strict=True))


def _positions(packed_answers: Ints, splits: Ints, rows: int) -> Ints:
    """Where each row ends in the last level of complete trees, from `np.packbits` of the answers.

    The root's answers choose between those of its two subtrees, which leaves a tree one level shorter.
    """
    trees, nodes = splits.shape
    position = np.zeros((trees, rows), np.min_scalar_type(nodes))
    tree = packed_answers[splits.T]
    for level in range(nodes.bit_length()):
        root, left, right = tree[0], tree[1::2], tree[2::2]
        position += np.unpackbits(root, axis=1, count=rows) * position.dtype.type(1 << level)
        tree = left ^ right
        tree &= root
        tree ^= left
    return position
