"""Trees as one TreeEnsemble node, which numbers its questions and its leaves apart."""

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.export.arrays import Trees
from thetalab.export.onnx.builder import Builder

_AT_MOST = 0


def tree_ensemble(builder: Builder, X: str, trees: Trees, *, apart: bool) -> str:
    """The sum of the leaves that a row reaches, or with `apart` a column for each tree."""
    roots, questions, left = trees.nodes
    is_leaf, owners = left == np.arange(len(left)), _owners(roots, left)
    # onnxruntime 1.23 takes a root for a leaf if its leaf and its question have the same number. There are
    # more leaves than questions, so that cannot happen to the leaves that come last.
    is_last = np.zeros(len(left), bool)
    is_last[left[roots]], is_last[left[roots] + 1] = ~is_leaf[left[roots] + 1], ~is_leaf[left[roots]]
    leaves, numbers = (
        np.flatnonzero(is_leaf)[np.argsort(is_last[is_leaf], kind="stable")],
        np.cumsum(~is_leaf) - 1,
    )
    numbers[leaves] = np.arange(len(leaves))
    asked, low = questions[~is_leaf], left[~is_leaf]
    return builder.node(
        "TreeEnsemble",
        X,
        n_targets=len(roots) if apart else 1,
        tree_roots=numbers[roots].tolist(),
        nodes_modes=np.full(len(asked), _AT_MOST, np.uint8),
        nodes_featureids=trees.columns[asked].tolist(),
        nodes_splits=trees.thresholds[asked].astype(float),
        nodes_truenodeids=numbers[low].tolist(),
        nodes_trueleafs=is_leaf[low].astype(int).tolist(),
        nodes_falsenodeids=numbers[low + 1].tolist(),
        nodes_falseleafs=is_leaf[low + 1].astype(int).tolist(),
        leaf_targetids=(owners[leaves] * apart).tolist(),
        leaf_weights=trees.values[leaves, 0],
    )


def _owners(roots: Ints, left: Ints) -> Ints:
    """The tree of each node."""
    owners, level = np.zeros(len(left), int), roots
    owners[roots] = np.arange(len(roots))
    while len(level := level[left[level] != level]):
        children = np.concatenate([left[level], left[level] + 1])
        owners[children], level = np.tile(owners[level], 2), children
    return owners
