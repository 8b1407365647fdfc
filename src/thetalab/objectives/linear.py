"""The objective of a linear model, Z = b + XW. θ is the (1 + n, k) matrix [b; W], flattened."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import Loss
from thetalab.objectives.objective import Objective
from thetalab.objectives.penalty import Penalty

# Beyond this many entries, Hessian blocks cost more than the iterations that they save.
_LARGEST_PRECONDITIONER = 4_000_000
_PRECONDITIONER_ROWS_PER_FEATURE = 15


class LinearObjective(Objective):
    def __init__(self, examples: Examples, loss: Loss, penalty: Penalty) -> None:
        self.shape = (1 + examples.X.shape[1], examples.Y.shape[1])
        super().__init__(examples, loss, penalty, biases=self.shape[1], size=self.shape[0] * self.shape[1])

    def scores(self, theta: Floats, X: Floats) -> Floats:
        Theta = theta.reshape(self.shape)
        Z: Floats = X @ Theta[1:] + Theta[0]
        return Z

    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        cost, slopes = self.loss.mean(self.scores(theta, batch.X), batch.Y, batch.row_weights)
        gradient = np.empty(self.shape)
        gradient[0] = slopes.sum(axis=0) if batch.fit_intercept else 0
        gradient[1:] = (slopes.T @ batch.X).T
        return cost, gradient.ravel()

    # Standard coordinates are the weights that z-scored features would have.

    @cached_property
    def row_units(self) -> Floats:
        """A unit for each row of θ. It is 0 for what must stay 0, such as a constant feature's weight."""
        variance = self.examples.variance
        spread = np.sqrt(variance + self.penalty.ridge / len(self.examples))
        units = np.divide(1, spread, out=np.zeros_like(spread), where=variance > 0)
        return np.concatenate([[float(self.examples.fit_intercept)], units])

    @cached_property
    def units(self) -> Floats:
        return np.repeat(self.row_units, self.shape[1])

    def standard_gradient(self, gradient: Floats) -> Floats:
        G = gradient.reshape(self.shape).copy()
        G[1:] -= self.examples.centre[:, None] * G[0]
        return G.ravel() * self.units

    def from_standard(self, move: Floats) -> Floats:
        Move = (move * self.units).reshape(self.shape)
        Move[0] -= self.examples.centre @ Move[1:]
        return Move.ravel()

    def hessian(self, theta: Floats, sample: Examples, dtype: type[np.floating], *, coupled: bool) -> Floats:
        """∂²J in standard coordinates, estimated from `sample`, with the outputs outermost.

        It is a block per output, Aᵀ diag(curvature) A / m with A the z-scored [1 X]. With `coupled` it is
        one block that also has a softmax's terms between outputs.
        """
        d, k = self.shape
        blocks, between = np.zeros((k, d, d)), np.zeros((k * d, k * d) if coupled else 0)
        for rows in row_blocks(len(sample), k * d if coupled else d, max(2**20, 1024 * d)):
            block = sample.take(rows)
            A, Z = self._standard_features(block.X, dtype), self.scores(theta, block.X)
            share = (1.0 if block.row_weights is None else block.row_weights) / len(sample)
            roots = np.sqrt(share * self.loss.curvature(Z, block.Y)).astype(dtype)
            for output in range(k):
                weighted = np.multiply(A, roots[:, output, None], out=A if k == 1 else None)
                blocks[output] += weighted.T @ weighted
            if coupled:
                P = (np.sqrt(share) * self.loss.predict(Z)).astype(dtype, order="C")
                spread = (P[:, :, None] * A[:, None, :]).reshape(len(A), k * d)
                between -= spread.T @ spread
        decay = self.penalty.ridge / len(self.examples) * self.row_units**2
        decay[0] = 0
        blocks += np.diag(decay + (self.row_units == 0))
        return _join(blocks, between) if coupled else blocks

    def _standard_features(self, X: Floats, dtype: type[np.floating]) -> Floats:
        A = np.empty((len(X), self.shape[0]), dtype)
        A[:, 0] = 1
        np.subtract(X, self.examples.centre, out=A[:, 1:], casting="same_kind")
        A *= self.row_units.astype(dtype)
        return A

    def apply_by_block(self, operation: Callable[[Floats], Floats], blocks: int, gradient: Floats) -> Floats:
        """Run `operation` on the gradient, laid out as `hessian` is, and bring the result back to θ."""
        columns = self.standard_gradient(gradient).reshape(self.shape).T.reshape(blocks, -1, 1)
        Move = operation(columns).reshape(self.shape[::-1]).T
        if self.loss.couples_outputs:
            Move = Move - Move.mean(axis=1, keepdims=True)  # A shift of every class changes nothing.
        return self.from_standard(Move.ravel())

    def preconditioner(self, theta: Floats) -> Callable[[Floats], Floats]:
        """The inverse of each output's own Hessian, from a sample: it undoes correlation between features."""
        d, k = self.shape
        if k * d * d > _LARGEST_PRECONDITIONER or d > len(self.examples):
            return super().preconditioner(theta)
        stride = max(1, len(self.examples) // max(_PRECONDITIONER_ROWS_PER_FEATURE * d, 2000))
        sample = self.examples.take(slice(None, None, stride))
        blocks = self.hessian(theta, sample, np.float32, coupled=False)
        # The damping covers float32's rounding, and the rare features that the sample missed.
        damping = 1e-4 * np.trace(blocks, axis1=1, axis2=2).mean() / d + 1e-12
        inverses = np.linalg.inv(blocks + damping * np.eye(d))
        return lambda gradient: self.apply_by_block(lambda columns: inverses @ columns, k, gradient)


def _join(blocks: Floats, between: Floats) -> Floats:
    """A softmax's whole Hessian, from its diagonal blocks and the terms between classes."""
    k, d, _ = blocks.shape
    H, classes, features = between.reshape(k, d, k, d), np.arange(k), np.arange(d)
    H[classes, :, classes, :] = blocks
    # Shifting every class alike changes no probability. Curvature that way makes H invertible, and
    # leaves the step as it is, since the gradient has no part along it.
    H[:, features, :, features] += blocks[:, features, features].mean(axis=0)[:, None, None] / k
    return H.reshape(1, k * d, k * d)
