"""Columns that say much the same, so that a model can lean on either."""

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.data.columns.values import ColumnValues, as_numbers, commonest, is_categorical, positions_among
from thetalab.data.dataset import Dataset
from thetalab.explain.hybrid_rows import sample_of
from thetalab.resampling import TRAIN, VAL, draw

# It is the square of a correlation of 0.8.
_SHARED_VARIANCE = 0.64
_MOST_ROWS, _MOST_CATEGORIES, _MOST_COLUMNS, _MOST_NAMED = 1000, 20, 300, 5


def correlated_columns(dataset: Dataset, columns: list[str]) -> dict[str, list[str]]:
    """For each column the closest others. Of very many columns, only the first are compared.

    The measure is Spearman's ρ² for two numbers, η² for a number and a category, and Cramér's V² for two
    categories, each less what chance would give.
    """
    compared, rows = columns[:_MOST_COLUMNS], dataset.rows(TRAIN, VAL)
    frame = sample_of(dataset.frame[compared], draw(rows, _MOST_ROWS, dataset.weights_of(rows)))
    bases = [_basis(frame[name]) for name in compared]
    sizes = np.array([basis.shape[1] for basis in bases])
    together = np.hstack(bases)
    owners = np.repeat(np.eye(len(bases)), sizes, axis=0)
    shared = (
        owners.T @ np.square(together.T @ together) @ owners / np.maximum(np.minimum.outer(sizes, sizes), 1)
    )
    chance = np.minimum(np.maximum.outer(sizes, sizes) / len(frame), 0.99)
    shared = (shared - chance) / (1 - chance)
    np.fill_diagonal(shared, 0)
    closest = np.argsort(-shared.round(6), axis=1, kind="stable")[:, :_MOST_NAMED]
    return {
        name: [compared[other] for other in closest[at] if shared[at, other] >= _SHARED_VARIANCE]
        for at, name in enumerate(compared)
    }


def correlated_groups(correlated: dict[str, list[str]], among: Mask) -> list[list[int]]:
    """The positions of the columns `among` them that are correlated, directly or through others."""
    positions = {name: at for at, name in enumerate(correlated)}
    labels = np.arange(len(positions))
    for name, others in correlated.items():
        for other in others:
            if among[positions[name]] and among[positions[other]]:
                labels[labels == labels[positions[other]]] = labels[positions[name]]
    return [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]


def _basis(column: ColumnValues) -> Floats:
    """Orthonormal columns that span a number's ranks, or a category's flags, once the mean is taken out."""
    if is_categorical(column):
        names = commonest(column, _MOST_CATEGORIES, least_rows=2)
        values = (positions_among(column, names)[:, None] == np.arange(len(names))).astype(float)
    else:
        numbers = as_numbers(column)
        known = np.sort(numbers[~np.isnan(numbers)])
        ranks = np.searchsorted(known, numbers, "left") + np.searchsorted(known, numbers, "right")
        values = np.where(np.isnan(numbers), len(known), ranks)[:, None].astype(float)
    directions, lengths, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    return np.asarray(directions[:, lengths > 1e-6])
