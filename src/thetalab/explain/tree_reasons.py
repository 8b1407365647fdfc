"""Exact Shapley values of a sum of trees against reference rows, by the table's columns.

A row reaches a leaf if it passes the tests of each column on the leaf's path. Let A be the columns whose
tests the row fails, and B those that a reference row fails. A mix of the two reaches the leaf only if it
takes B from the row and A from the reference. So, as a share of the leaf's value,

    each column of B gains   (|B| − 1)! |A|! / (|A| + |B|)!
    each column of A loses   |B|! (|A| − 1)! / (|A| + |B|)!

A and B are kept as bits, one for each column of the path.
"""

from collections.abc import Iterator
from functools import cache
from math import factorial
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models import TreesModel
from thetalab.objectives import row_blocks

# A leaf's table grows fourfold with each column on its path. Past these, sampling is far quicker.
_MOST_COLUMNS, _MOST_WORK, _MOST_LOOKUPS = 8, 2e9, 500_000
_NANOSECONDS_A_LOOKUP = 3


class _Level(NamedTuple):
    """The nodes at one depth of all the trees."""

    columns: Ints
    """(leaves, bits): the column that each bit of a leaf stands for."""
    values: Floats
    is_leaf: np.ndarray
    questions: Ints
    bits: Ints
    """For each node that splits, the bit of its column."""


class TreePaths(NamedTuple):
    model: TreesModel
    levels: list[_Level]

    @classmethod
    def of(cls, model: TreesModel, owners: Ints) -> Self | None:
        """`owners` has each feature's column. None if the paths are too many, or hold too many columns."""
        nodes, questions, left = model.nodes
        paths, levels, work = np.full((len(nodes), _MOST_COLUMNS + 1), -1, np.int32), [], 0
        while len(nodes):
            is_leaf, width = left[nodes] == nodes, int((paths >= 0).any(axis=0).sum())
            if width > _MOST_COLUMNS or (work := work + int(is_leaf.sum()) * width * 4**width) > _MOST_WORK:
                return None
            ended, values = paths[is_leaf, :width], model.values[model.leaf_numbers[nodes[is_leaf]]]
            paths, asked = paths[~is_leaf], questions[nodes[~is_leaf]]
            columns = owners[model.columns[asked]]
            places = ((paths == columns[:, None]) | (paths < 0)).argmax(axis=1)
            paths[np.arange(len(paths)), places] = columns
            bits = (1 << places).astype(np.uint8)
            levels.append(_Level(ended.clip(0), values * model.factor, is_leaf, asked, bits))
            nodes, paths = (left[nodes[~is_leaf], None] + np.arange(2)).ravel(), paths.repeat(2, axis=0)
        return cls(model, levels) if sum(each.columns.size for each in levels) <= _MOST_LOOKUPS else None

    @property
    def nanoseconds(self) -> float:
        """About what a row costs."""
        return _NANOSECONDS_A_LOOKUP * sum(
            level.columns.size * level.values.shape[1] for level in self.levels
        )

    def contributions(self, X: Floats, references: Floats, width: int) -> Floats:
        """(rows, columns, outputs)"""
        from scipy.sparse import csc_array

        total = np.zeros((len(self.model.factor), width, len(X)))
        for columns, values, failed in self._leaves(np.vstack([X, references])):
            count, bits = columns.shape
            own, theirs = np.hsplit(failed, [len(X)])
            places = theirs + (np.arange(count)[:, None] << bits)
            shares = np.bincount(places.ravel(), minlength=count << bits).reshape(count, -1) / len(references)
            starts = np.arange(columns.size).reshape(count, bits, 1) << bits
            gains = (shares @ _credits(bits)).take(starts + own[:, None]).reshape(columns.size, -1)
            for of_output, value in zip(total, values.T, strict=True):
                entries = value.repeat(bits), columns.ravel(), np.arange(columns.size + 1)
                of_output += csc_array(entries, shape=(width, columns.size)) @ gains
        return total.T

    def _leaves(self, X: Floats) -> Iterator[tuple[Ints, Floats, Ints]]:
        """A few leaves at a time: their columns, their values, and for each row the bits that it fails."""
        answers = np.ascontiguousarray(X.T)[self.model.columns] > self.model.thresholds[:, None]
        failed = np.zeros((len(self.levels[0].is_leaf), len(X)), np.uint8)
        for level in self.levels:
            ended, (count, bits) = failed[level.is_leaf], level.columns.shape
            for some in row_blocks(count * bool(bits), max(1, bits) * max(len(X), 2**bits), 2**18):
                yield level.columns[some], level.values[some], ended[some]
            yes, parents = answers[level.questions] * level.bits[:, None], failed[~level.is_leaf]
            failed = np.stack([parents | yes, parents | (yes ^ level.bits[:, None])], axis=1).reshape(
                -1, len(X)
            )


@cache
def _credits(bits: int) -> Floats:
    """(B, bits · A): each column's share of a leaf's value."""
    members = (np.arange(2**bits)[:, None] >> np.arange(bits)) & 1
    sizes, factorials = (
        members.sum(axis=1),
        np.array([float(factorial(each)) for each in range(2 * bits + 1)]),
    )
    weights = np.outer(factorials[sizes], factorials[sizes]) / factorials[np.add.outer(sizes, sizes)]
    each = members / np.maximum(sizes, 1)[:, None]
    credits = (weights * (members @ members.T == 0))[:, None] * (each[:, :, None] - each.T)
    return np.asarray(credits.reshape(2**bits, -1))
