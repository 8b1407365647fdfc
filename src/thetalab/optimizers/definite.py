"""Whether a symmetric matrix is safely far from singular."""

import numpy as np

from thetalab.base.arrays import Floats


def exceeds(matrix: Floats, floor: Floats) -> bool:
    """Whether matrix − diag(floor) is positive definite, which is when it has a Cholesky factor."""
    lowered = matrix.copy()
    np.einsum("...ii->...i", lowered)[...] -= floor
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True
