"""Sending many rows down small trees at once, with a bit for each row.

Every question is asked of every row. The rows that reach a node are then a string of bits, and one AND with
its question's answers divides them between its children, 64 rows to an operation.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives import row_blocks

if TYPE_CHECKING:
    from thetalab.models.trees.walking import TreesModel

# A leaf's number within its tree must fit a byte.
MOST_LEAVES = 256
_LEAVES_AT_ONCE, _VALUES_AT_ONCE = 2048, 2**15


class _Group(NamedTuple):
    """Some trees, whose nodes have a place each: a level at a time, and in it all left children first."""

    levels: list[tuple[Ints, Ints]]
    """For each level, the positions in it of the nodes that split, and their questions."""
    leaves: Ints
    """(leaves, trees): their places. A tree with fewer is filled up with -1, which no row reaches."""
    values: Floats
    """(trees, leaves, k)."""

    @classmethod
    def of(cls, model: "TreesModel", roots: Ints) -> Self:
        _, questions, left = model.nodes
        nodes, owners = [roots], [np.arange(len(roots))]
        levels: list[tuple[Ints, Ints]] = []
        while len(splitting := np.flatnonzero(left[nodes[-1]] != nodes[-1])):
            parents = nodes[-1][splitting]
            levels.append((splitting, questions[parents].astype(np.intp)))
            nodes.append(np.concatenate([left[parents], left[parents] + 1]))
            owners.append(np.concatenate([owners[-1][splitting]] * 2))
        node, owner = np.concatenate(nodes), np.concatenate(owners)
        places = np.flatnonzero(left[node] == node)
        counts = np.bincount(owner[places])
        leaves = np.full((len(roots), counts.max()), -1)
        leaves[np.arange(counts.max()) < counts[:, None]] = places[owner[places].argsort(kind="stable")]
        return cls(levels, leaves.T.copy(), model.values[model.leaf_numbers[node[leaves]]].astype(np.float64))

    def rows_by_leaf(self, answers: Ints) -> Ints:
        """(leaves, trees, words): a bit is set for each row that reaches the leaf."""
        trees = len(self.values)
        reach = np.empty((trees + 2 * sum(len(own) for own, _ in self.levels) + 1, answers.shape[1]), "u8")
        level, rest = reach[:trees], reach[trees:]
        level[:], rest[-1] = ~np.uint64(0), 0
        for splitting, questions in self.levels:
            count = len(splitting)
            # In its default mode, `take` would write to a buffer first.
            no = level.take(splitting, axis=0, out=rest[:count], mode="clip")
            yes = answers.take(questions, axis=0, out=rest[count : 2 * count], mode="clip")
            yes &= no
            no ^= yes
            level, rest = rest[: 2 * count], rest[2 * count :]
        return reach.take(self.leaves, axis=0)


@dataclass(frozen=True)
class BitWalk:
    thresholds: list[tuple[int, Floats]]
    """Each column with the thresholds of its questions, in the questions' order."""
    groups: list[_Group]

    @classmethod
    def of(cls, model: "TreesModel", leaf_counts: Ints) -> Self:
        columns, starts = np.unique(model.columns, return_index=True)
        thresholds = list(zip(columns.tolist(), np.split(model.thresholds[:, None], starts)[1:], strict=True))
        # Trees of like size go together, so that few need filling up.
        order = leaf_counts.argsort(kind="stable")
        cuts = np.flatnonzero(np.diff(leaf_counts[order].cumsum() // _LEAVES_AT_ONCE)) + 1
        roots = np.split(model.nodes.roots[order], cuts)
        return cls(thresholds, [_Group.of(model, own) for own in roots if len(own)])

    def add_values(self, X: Floats, Z: Floats) -> None:
        """To each row of Z, the values of the leaves that its row of X reaches."""
        answers = self._answers(X)
        sums = np.zeros((8, 8 * answers.shape[1], Z.shape[1]))
        for group in self.groups:
            trees, leaves, k = group.values.shape
            values, firsts = group.values.reshape(-1, k), leaves * np.arange(trees)[:, None]
            numbers = _leaf_numbers(group.rows_by_leaf(answers))
            for some in row_blocks(trees, sums[0].size, _VALUES_AT_ONCE):
                for eighth, own in zip(sums, numbers, strict=True):
                    eighth += values.take(firsts[some] + own[some], axis=0).sum(axis=0)
        Z += sums.transpose(1, 0, 2).reshape(-1, Z.shape[1])[: len(Z)]

    def _answers(self, X: Floats) -> Ints:
        """(questions, words): a bit is set for each row whose answer is yes."""
        answers = np.zeros((sum(len(own) for _, own in self.thresholds), math.ceil(len(X) / 64)), "u8")
        rest = answers.view(np.uint8)[:, : math.ceil(len(X) / 8)]
        features = np.ascontiguousarray(X.T) if X.strides[0] > X.itemsize else X.T
        for column, thresholds in self.thresholds:
            rest[: len(thresholds)] = np.packbits(features[column] > thresholds, axis=1, bitorder="little")
            rest = rest[len(thresholds) :]
        return answers


def _leaf_numbers(rows_by_leaf: Ints) -> Ints:
    """(8, trees, rows / 8) bytes, in which [j, tree, i] is the leaf of row 8i + j. Its input is used up."""
    digits = np.zeros((8, *rows_by_leaf.shape[1:]), np.uint64)
    # The rows in the upper half of the leaves have the highest binary digit set. Then the halves are merged.
    for digit in reversed(range((len(rows_by_leaf) - 1).bit_length())):
        rows_by_leaf, upper = rows_by_leaf[: 1 << digit], rows_by_leaf[1 << digit :]
        np.bitwise_or.reduce(upper, axis=0, out=digits[digit])
        rows_by_leaf[: len(upper)] |= upper
    # Eight digits of eight rows are a square of bits, which is transposed by swapping ever smaller corners.
    for side, mask in ((4, 0x0F0F0F0F0F0F0F0F), (2, 0x3333333333333333), (1, 0x5555555555555555)):
        low, high = digits.reshape(-1, 2, side * digits[0].size).transpose(1, 0, 2)
        changes = low >> side
        changes ^= high
        changes &= mask
        high ^= changes
        changes <<= side
        low ^= changes
    return digits.view(np.uint8)
