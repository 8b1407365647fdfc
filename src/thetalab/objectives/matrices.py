"""What differs between a dense X and a sparse one. SciPy is imported only by whoever made the matrix."""

from typing import Any, TypeAlias

import numpy as np

from thetalab.base.arrays import Floats

Matrix: TypeAlias = Any
"""A NumPy array or, for a family that `takes_sparse`, SciPy's `csr_array`."""


def is_sparse(X: Matrix) -> bool:
    return hasattr(X, "tocsr")


def dense(X: Matrix) -> Floats:
    """For a part of X that is known to be small."""
    array: Floats = X.toarray() if is_sparse(X) else X
    return array


def squared(X: Matrix) -> Matrix:
    """Each entry squared. A sparse result shares X's indices."""
    return type(X)((X.data**2, X.indices, X.indptr), shape=X.shape) if is_sparse(X) else np.square(X)


def as_csr(X: Matrix) -> Matrix:
    """Any of SciPy's formats as a float64 `csr_array` with each entry stored once. X is left as it is."""
    from scipy.sparse import csr_array

    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return csr_array(X, dtype=np.float64)
