"""The Hessian of a linear model's cost, and the preconditioner that L-BFGS makes of it."""

from collections.abc import Callable

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Examples, Objective, ZScoredCoordinates, row_blocks
from thetalab.resampling import sample

# Beyond this many entries, Hessian blocks cost more than the iterations that they save.
_LARGEST_PRECONDITIONER = 4_000_000
_PRECONDITIONER_ROWS_PER_FEATURE = 20


class Curvature:
    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.coordinates, ZScoredCoordinates)
        self.objective, self.coordinates = objective, objective.coordinates
        self.shape = self.coordinates.shape

    def hessian(self, theta: Floats, some: Examples, dtype: type[np.floating], *, coupled: bool) -> Floats:
        """∂²J in standard coordinates, estimated from `some` rows, with the outputs outermost.

        It is a block per output, Aᵀ diag(curvature) A / m with A the z-scored [1 X]. With `coupled` it is
        one block that also has a softmax's terms between outputs.
        """
        objective, (d, k), units = self.objective, self.shape, self.coordinates.row_units
        blocks, between = np.zeros((k, d, d)), np.zeros((k * d, k * d) if coupled else 0)
        for rows in row_blocks(len(some), k * d if coupled else d, max(2**20, 1024 * d)):
            block = some.take(rows)
            A, Z = self._standard_features(block.X, dtype), objective.scores(theta, block.X)
            share = (1.0 if block.row_weights is None else block.row_weights) / len(some)
            roots = np.sqrt(share * objective.loss.curvature(Z, block.Y)).astype(dtype)
            for output in range(k):
                weighted = np.multiply(A, roots[:, output, None], out=A if k == 1 else None)
                blocks[output] += weighted.T @ weighted
            if coupled:
                P = (np.sqrt(share) * objective.loss.predict(Z)).astype(dtype, order="C")
                spread = (P[:, :, None] * A[:, None, :]).reshape(len(A), k * d)
                between -= spread.T @ spread
        decay = objective.penalty.ridge / len(objective.examples) * units**2
        decay[0] = 0
        blocks += np.diag(decay + (units == 0))
        return _join(blocks, between) if coupled else blocks

    def _standard_features(self, X: Floats, dtype: type[np.floating]) -> Floats:
        A = np.empty((len(X), self.shape[0]), dtype)
        A[:, 0] = 1
        np.subtract(X, self.objective.examples.centre, out=A[:, 1:], casting="same_kind")
        A *= self.coordinates.row_units.astype(dtype)
        return A

    def apply_by_block(self, operation: Callable[[Floats], Floats], blocks: int, gradient: Floats) -> Floats:
        """Run `operation` on the gradient, laid out as `hessian` is, and bring the result back to θ."""
        columns = self.coordinates.standard_gradient(gradient).reshape(self.shape).T.reshape(blocks, -1, 1)
        Move = operation(columns).reshape(self.shape[::-1]).T
        if self.objective.loss.couples_outputs:
            Move = Move - Move.mean(axis=1, keepdims=True)  # A shift of every class changes nothing.
        return self.coordinates.from_standard(Move.ravel())


def _join(blocks: Floats, between: Floats) -> Floats:
    """A softmax's whole Hessian, from its diagonal blocks and the terms between classes."""
    k, d, _ = blocks.shape
    H, classes, features = between.reshape(k, d, k, d), np.arange(k), np.arange(d)
    H[classes, :, classes, :] = blocks
    # Shifting every class alike changes no probability. Curvature that way makes H invertible, and
    # leaves the step as it is, since the gradient has no part along it.
    H[:, features, :, features] += blocks[:, features, features].mean(axis=0)[:, None, None] / k
    return H.reshape(1, k * d, k * d)


def preconditioner(objective: Objective, theta: Floats) -> Callable[[Floats], Floats]:
    """A cheap stand-in for gradient → H⁻¹ · gradient near θ, up to a factor.

    For a linear model it inverts each output's own Hessian, which undoes correlation between features.
    """
    coordinates, (m, n), k = objective.coordinates, objective.examples.X.shape, objective.examples.Y.shape[1]
    d = 1 + n
    too_wide = k * d * d > _LARGEST_PRECONDITIONER or d > m or objective.examples.sparse
    if too_wide or not isinstance(coordinates, ZScoredCoordinates):
        return lambda gradient: coordinates.from_standard(coordinates.standard_gradient(gradient))
    curvature, rows = Curvature(objective), sample(m, max(_PRECONDITIONER_ROWS_PER_FEATURE * d, 3000))
    blocks = curvature.hessian(theta, objective.examples.take(rows), np.float32, coupled=False)
    # The damping covers float32's rounding, and the rare features that the sample missed.
    damping = 1e-4 * np.trace(blocks, axis1=1, axis2=2).mean() / d + 1e-12
    inverses = np.linalg.inv(blocks + damping * np.eye(d))
    return lambda gradient: curvature.apply_by_block(lambda columns: inverses @ columns, k, gradient)


def exceeds(matrix: Floats, floor: Floats) -> bool:
    """Whether matrix − diag(floor) is positive definite, which is when it has a Cholesky factor."""
    lowered = matrix.copy()
    np.einsum("...ii->...i", lowered)[...] -= floor
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True
