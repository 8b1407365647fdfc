"""The axes of an additive model as trees, whose leaves are their entries."""

from collections.abc import Sequence

import numpy as np

from thetalab.export.arrays import Array, Trees
from thetalab.models.additive.axes import Axis
from thetalab.models.trees.walking import Nodes


def entries(axes: Sequence[Axis], X: Array) -> Array:
    """Each row's entry on each axis."""
    # For each node: its column, its threshold, its left child, and for a leaf its entry.
    nodes: list[tuple[int, float, int, int]] = [(0, 0, 0, 0)] * len(axes)

    def ask(node: int, column: int, threshold: float) -> int:
        nodes[node] = (column, threshold, len(nodes), 0)
        nodes.extend([(0, 0, 0, 0)] * 2)
        return len(nodes) - 2

    def bisect(node: int, axis: Axis, first: int, last: int) -> None:
        if first == last:
            nodes[node] = (0, 0, node, first)
            return
        middle = (first + last) // 2
        left = ask(node, axis.feature, axis.thresholds[middle])
        bisect(left, axis, first, middle)
        bisect(left + 1, axis, middle + 1, last)

    for root, axis in enumerate(axes):
        node = root
        for flag in reversed(range(len(axis.flags))):  # Of several flags that are set, the last counts.
            node = ask(node, axis.flags[flag], axis.flag_levels[flag])
            nodes[node + 1] = (0, 0, node + 1, axis.stretches + flag)
        if axis.size == 1:  # A root must ask something.
            node = ask(node, axis.feature, 0)
            nodes[node + 1] = (0, 0, node + 1, 0)
        bisect(node, axis, 0, len(axis.thresholds))
    columns, thresholds, left, values = map(np.array, zip(*nodes, strict=True))
    tree = Nodes(np.arange(len(axes)), np.arange(len(nodes)), left)
    return X.program.leaves(X, Trees(tree, columns, thresholds.astype(float), values[:, None].astype(float)))
