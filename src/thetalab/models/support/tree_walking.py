"""Finding the leaf that each row reaches in each tree.

A tree of depth d is complete: its 2ᵈ − 1 splits are stored level by level. A row's position in a level is
the binary number of its answers so far, with the root's answer as the lowest bit. So the children of
position p in a level of w nodes are p and p + w, and every other split after the root forms a subtree.
"""

import numpy as np

from thetalab.base.arrays import Ints, Mask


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
