"""A linear model's Newton direction by conjugate gradients, which need only products with X and Xᵀ."""

from itertools import count

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Matrix

# Far from the optimum an exact direction is wasted. The search ends when its latest gain, times the
# number of steps, is below this share of the whole gain.
_DIMINISHING, _MOST_STEPS = 0.2, 500
# Rare features come in groups that share their rows, and then the whole diagonal overstates their curvature.
_DIAGONAL_SHARE = 0.1


class ImplicitHessian:
    """[1 X]ᵀ diag(curvature) [1 X] plus the ridge, for θ = [b; W]. It is never formed."""

    def __init__(self, X: Matrix, squares: Matrix, curvature: Floats, ridge: float, free: Floats) -> None:
        """`squares` holds X's entries squared, and `free` is 0 for each row of θ that must not move."""
        self.X, self.transposed, self.curvature, self.ridge = X, X.T, curvature, ridge
        total = curvature.sum(axis=0) + 1e-300
        # Centring the features frees the intercept from them. It is done in `precondition`, not to X.
        self.centre = free[0] * (self.transposed @ curvature) / total
        moments = squares.T @ curvature
        spread = np.maximum(moments - total * self.centre**2, 1e-12 * moments + 1e-300)
        self.gains = free[:, None] / np.vstack([total, ridge + _DIAGONAL_SHARE * spread])

    def slopes(self, change: Floats) -> Floats:
        """How the loss's derivative changes when the scores do."""
        return self.curvature * change

    def times(self, V: Floats) -> Floats:
        slopes, product = self.slopes(self.X @ V[1:] + V[0]), self.ridge * V
        product[0] = slopes.sum(axis=0)
        product[1:] += self.transposed @ slopes
        return product

    def precondition(self, G: Floats) -> Floats:
        """A cheap stand-in for H⁻¹G: the inverse of the diagonal, in centred features."""
        V = G.copy()
        V[1:] -= self.centre * G[0]
        V *= self.gains
        V[0] -= np.einsum("jk,jk->k", self.centre, V[1:])
        return V

    def descent(self, gradient: Floats) -> Floats:
        """Roughly −H⁻¹ · gradient."""
        move, residual, gained = np.zeros_like(gradient), -gradient, 0.0
        direction = self.precondition(residual)
        size = np.vdot(residual, direction)
        for step in count(1):
            product = self.times(direction)
            bend = np.vdot(direction, product)
            if not (bend > 0 and size > 0):
                break
            move += size / bend * direction
            residual -= size / bend * product
            gain = size**2 / bend
            gained += gain
            if step * gain < _DIMINISHING * gained or step == _MOST_STEPS:
                break
            preconditioned = self.precondition(residual)
            last_size, size = size, np.vdot(residual, preconditioned)
            direction = preconditioned + size / last_size * direction
        return move


class SoftmaxHessian(ImplicitHessian):
    """The same with a softmax's terms between classes. `shares` is each row's part in the cost."""

    def __init__(
        self, X: Matrix, squares: Matrix, P: Floats, shares: Floats, ridge: float, free: Floats
    ) -> None:
        super().__init__(X, squares, shares * P * (1 - P), ridge, free)
        self.P, self.weighted = np.ascontiguousarray(P), np.ascontiguousarray(shares * P)

    def slopes(self, change: Floats) -> Floats:
        slopes: Floats = self.weighted * (change - np.einsum("ik,ik->i", self.P, change)[:, None])
        return slopes

    def precondition(self, G: Floats) -> Floats:
        V, k = super().precondition(G), G.shape[1]
        V -= V @ np.full((k, 1), 1 / k)  # A shift of every class changes nothing.
        return V
