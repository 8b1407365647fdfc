"""A network made for tables, after RealMLP (Holzmüller et al., 2024).

    hypothesis   a⁽¹⁾ = [x, sin(ωx + φ)] · s: the inputs and their periodic embedding, times learned scales
                 a⁽ˡ⁺¹⁾ = g(a⁽ˡ⁾ Θ⁽ˡ⁾ + bias), with the smooth unit g(z) = z (1 + tanh z)
    cost         J = (1/m) Σ loss + λ · sparsity · Σ |s|, so that idle inputs fade
    gradient     backpropagation, through dropout, down to s, ω and φ

Sums of sines let the first layer bend a column sharply, which plain units are slow to learn.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.models.support.model import Model, Output
from thetalab.objectives import Loss, row_blocks

# The hypothesis


class Weights(NamedTuple):
    scales: Floats
    frequencies: Floats
    """(waves, quantities), as are the phases."""
    phases: Floats
    layers: list[tuple[Floats, Floats]]


@stored
@dataclass(frozen=True)
class Architecture:
    inputs: int
    quantities: Ints
    """The inputs that get a periodic embedding, of `waves` sines each."""
    waves: int
    units: Sequence[int]
    """Of each layer, the output layer last."""

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        waves = self.waves, len(self.quantities)
        widths = [self.inputs + math.prod(waves), *self.units]
        layers = [shape for pair in pairwise(widths) for shape in (pair, pair[1:])]
        return [(widths[0],), waves, waves, *layers]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._shapes))

    def unpack(self, theta: Floats) -> Weights:
        """Views into the flat θ, so that one operation updates every weight. A stack has a θ in each row."""
        parts = np.split(theta, list(accumulate(map(math.prod, self._shapes[:-1]))), axis=-1)
        scales, frequencies, phases, *layers = (
            part.reshape(*theta.shape[:-1], *shape) for part, shape in zip(parts, self._shapes, strict=True)
        )
        return Weights(scales, frequencies, phases, list(zip(layers[::2], layers[1::2], strict=True)))


def embed(weights: Weights, X: Floats, quantities: Floats) -> tuple[Floats, Floats, Floats]:
    """[x, sin(ωx + φ)], the angles ωx + φ, and the x of each angle."""
    *stack, waves, count = weights.phases.shape
    repeated = quantities.take(np.tile(np.arange(count), waves), axis=-1)
    angles = repeated * weights.frequencies.reshape(*stack, 1, waves * count)
    angles += weights.phases.reshape(*stack, 1, waves * count)
    return np.concatenate([X, np.sin(angles)], axis=-1) if angles.size else X, angles, repeated


def forward(weights: Weights, X: Floats, quantities: Floats) -> Floats:
    A = embed(weights, X, quantities)[0] * weights.scales[..., None, :]
    for depth, (Theta, bias) in enumerate(weights.layers, start=1):
        A = A @ Theta
        A += bias[..., None, :]
        if depth < len(weights.layers):
            A += A * np.tanh(A)
    return A


@stored
@dataclass(frozen=True)
class TabularNetworkModel(Model):
    architecture: Architecture
    theta: Floats
    factor: Floats
    offset: Floats
    output: Output

    @cached_property
    def _weights(self) -> Weights:
        """As `scores` takes them: halved angles, and the inputs' scales folded into the first layer."""
        # In float32 a row's prediction would depend, in its sixth digit, on which rows come with it.
        scales, frequencies, phases, layers = self.architecture.unpack(self.theta.astype(np.float64))
        scales[self.architecture.inputs :] *= 2
        layers[0][0][:] *= scales[:, None]
        columns = [(Theta.T, bias[:, None]) for Theta, bias in layers]
        return Weights(scales, frequencies[..., None] / 2, phases[..., None] / 2, columns)

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.offset)))
        for rows in row_blocks(len(X), max(self.architecture.units), 2**15):
            Z[rows] = self._forward(X[rows].T).T
        return Z * self.factor + self.offset

    def _forward(self, A: Floats) -> Floats:
        """What `forward` gives, but with a column for each example, which NumPy broadcasts more quickly."""
        _, frequencies, phases, layers = self._weights
        if phases.size:
            # sin a = 2t / (1 + t²) with t = tan(a / 2). With AVX-512, NumPy's tangent is far quicker.
            t = frequencies * A[self.architecture.quantities]
            t += phases
            np.tan(t, out=t)
            t /= 1 + t * t
            A = np.concatenate([A, t.reshape(-1, A.shape[1])])
        for depth, (Theta, bias) in enumerate(layers, start=1):
            A = Theta @ A
            A += bias
            if depth < len(layers):
                gate = np.tanh(A)
                gate += 1
                A *= gate
        return A


# The cost and its gradient


class Batch(NamedTuple):
    """Some rows for each network of a stack: every array is (networks, rows, ·)."""

    X: Floats
    quantities: Floats
    Y: Floats
    row_weights: Floats


@dataclass(frozen=True)
class Backpropagation:
    """For a stack of networks of one shape, each with rows of its own, in batched products."""

    weights: Weights
    slopes: Weights
    """Where the gradient is written."""
    loss: Loss
    sparsity: float
    dropout_mask: Callable[[int, int], Floats]

    def run(self, batch: Batch) -> Floats:
        """Each network's J on its rows."""
        weights, slopes, (count, rows, outputs) = self.weights, self.slopes, batch.Y.shape
        embedded, angles, repeated = embed(weights, batch.X, batch.quantities)
        inputs, unit_slopes = [embedded], []
        # Scaling the first layer's weights is the same as scaling its inputs, and they are fewer.
        Thetas = [Theta for Theta, _ in weights.layers]
        Thetas[0] = Thetas[0] * weights.scales[..., None]
        for Theta, (_, bias) in zip(Thetas[:-1], weights.layers, strict=False):
            A, slope = self._activate(inputs[-1] @ Theta, bias)
            inputs.append(A)
            unit_slopes.append(slope)
        Z = inputs[-1] @ Thetas[-1] + weights.layers[-1][1][:, None]
        losses, delta = self.loss.evaluate(Z.reshape(-1, outputs), batch.Y.reshape(-1, outputs))
        shares = batch.row_weights / rows
        costs, delta = (
            (losses.reshape(count, rows, -1) * shares).sum(axis=(1, 2)),
            delta.reshape(Z.shape) * shares,
        )

        ones = np.ones(rows, delta.dtype)  # A product with them is the quickest sum down the rows.
        for depth in reversed(range(len(inputs))):
            np.matmul(inputs[depth].mT, delta, out=slopes.layers[depth][0])
            np.matmul(ones, delta, out=slopes.layers[depth][1])
            if depth:
                # NumPy multiplies by a single row far more slowly than it broadcasts it.
                delta = delta * Thetas[depth].mT if delta.shape[2] == 1 else delta @ Thetas[depth].mT
                delta *= unit_slopes[depth - 1]
        first_slopes = slopes.layers[0][0]
        slopes.scales[:] = np.einsum("nij,nij->ni", first_slopes, weights.layers[0][0])
        slopes.scales[:] += self.sparsity * np.sign(weights.scales)
        first_slopes *= weights.scales[..., None]
        if angles.size:
            by_angle = delta @ Thetas[0][:, batch.X.shape[2] :].mT
            by_angle *= np.cos(angles, out=angles)
            slopes.phases[:] = (ones @ by_angle).reshape(slopes.phases.shape)
            by_angle *= repeated
            slopes.frequencies[:] = (ones @ by_angle).reshape(slopes.phases.shape)
        return np.asarray(costs + self.sparsity * np.abs(weights.scales).sum(axis=1))

    def _activate(self, Z: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """g(z) and g′(z) = 1 + tanh z + g(z) (1 − tanh z), both after dropout. Z is overwritten."""
        Z += bias[:, None]
        gate = np.tanh(Z)
        slope = 1 - gate
        gate += 1
        gate *= self.dropout_mask(*Z.shape[1:])
        Z *= gate
        slope *= Z
        slope += gate
        return Z, slope
