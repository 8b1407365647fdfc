"""A sum of trees, and finding the leaf that each row reaches in each.

A tree of depth d is complete: its 2ᵈ − 1 splits are stored level by level. A row's position in a level is
the binary number of its answers so far, with the root's answer as the lowest bit. So the children of
position p in a level of w nodes are p and p + w, and every other split after the root forms a subtree.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.models.support.model import Model, Output
from thetalab.objectives import row_blocks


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
        _, leaves, k = self.values.shape
        Z = np.zeros((len(X), k))
        for rows in row_blocks(len(X), 1, 8192):
            for trees, reached in self.walk(X[rows]):
                places = reached + leaves * np.arange(len(reached))[:, None]
                Z[rows] += self.values[trees].reshape(-1, k).astype(float).take(places, axis=0).sum(axis=0)
        scores: Floats = Z * self.factor + self.intercept
        return scores

    def walk(self, X: Floats) -> Iterator[tuple[slice, Ints]]:
        """A few trees at a time, with the (trees, rows) leaves that are reached in them."""
        if len(X) <= 8:  # So few rows do not fill the one byte that `walk_bits` would pack them into.
            yield slice(None), walk_rows(X.T[self.columns] > self.thresholds[:, None], self.splits)
            return
        features = np.ascontiguousarray(X.T)
        answers = np.empty((len(self.columns), math.ceil(len(X) / 8)), np.uint8)
        for column, questions in self._questions_by_column:
            answers[questions] = np.packbits(features[column] > self.thresholds[questions, None], axis=1)
        for trees in row_blocks(len(self.splits), len(X) * len(self.factor), 2**16):
            yield trees, walk_bits(answers, self.splits[trees], len(X))

    @cached_property
    def _questions_by_column(self) -> list[tuple[int, slice]]:
        columns, starts, counts = np.unique(self.columns, return_index=True, return_counts=True)
        return list(zip(columns, map(slice, starts, starts + counts), strict=True))


def walk_rows(answers: Mask, splits: Ints) -> Ints:
    """(trees, rows) leaves, from (questions, rows) answers and each split's question. Best for few rows."""
    trees, nodes = splits.shape
    rows = np.arange(answers.shape[1])
    position = np.zeros((trees, len(rows)), np.intp)
    roots = nodes * np.arange(trees)[:, None]
    for level in range(nodes.bit_length()):
        width = 1 << level
        position += width * answers[splits.take(position + (roots + (width - 1))), rows]
    return position


def walk_bits(packed_answers: Ints, splits: Ints, rows: int) -> Ints:
    """The same from `np.packbits` of the answers, eight rows to a byte. Best for many rows.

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
