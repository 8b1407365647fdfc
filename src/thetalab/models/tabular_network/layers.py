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
from thetalab.objectives import Examples, Loss, row_blocks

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
        """Views into the flat vector θ, so that one operation updates every weight."""
        parts = np.split(theta, list(accumulate(map(math.prod, self._shapes[:-1]))))
        scales, frequencies, phases, *layers = map(np.ndarray.reshape, parts, self._shapes)
        return Weights(scales, frequencies, phases, list(zip(layers[::2], layers[1::2], strict=True)))


def embed(weights: Weights, quantities: Ints, X: Floats) -> tuple[Floats, Floats]:
    """[x, sin(ωx + φ)], and the angles ωx + φ."""
    angles = X.take(quantities, axis=1)[:, None] * weights.frequencies
    angles += weights.phases
    if not angles.size:
        return X, angles
    return np.concatenate([X, np.sin(angles).reshape(len(X), -1)], axis=1), angles


def forward(weights: Weights, quantities: Ints, X: Floats) -> Floats:
    A = embed(weights, quantities, X)[0] * weights.scales
    for depth, (Theta, bias) in enumerate(weights.layers, start=1):
        A = A @ Theta
        A += bias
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
        # In float32 a row's prediction would depend, in its sixth digit, on which rows come with it.
        return self.architecture.unpack(self.theta.astype(np.float64))

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.offset)))
        for rows in row_blocks(len(X), len(self._weights.scales) + max(self.architecture.units), 2**16):
            Z[rows] = forward(self._weights, self.architecture.quantities, X[rows])
        return Z * self.factor + self.offset


# The cost and its gradient


@dataclass(frozen=True)
class Backpropagation:
    weights: Weights
    slopes: Weights
    """Where the gradient is written."""
    quantities: Ints
    loss: Loss
    sparsity: float
    dropout_mask: Callable[[int, int], Floats]

    def run(self, batch: Examples) -> float:
        """J on these rows."""
        weights, slopes = self.weights, self.slopes
        embedded, angles = embed(weights, self.quantities, batch.X)
        inputs: list[Floats] = [embedded * weights.scales]
        unit_slopes = []
        for Theta, bias in weights.layers[:-1]:
            A, slope = self._activate(inputs[-1] @ Theta, bias)
            inputs.append(A)
            unit_slopes.append(slope)
        Theta, bias = weights.layers[-1]
        cost, delta = self.loss.mean(inputs[-1] @ Theta + bias, batch.Y, batch.row_weights)

        ones = np.ones(len(delta), delta.dtype)  # A product with them is the quickest sum down the rows.
        for depth in reversed(range(len(inputs))):
            np.dot(inputs[depth].T, delta, out=slopes.layers[depth][0])
            np.dot(ones, delta, out=slopes.layers[depth][1])
            delta = np.dot(delta, weights.layers[depth][0].T)
            if depth:
                delta *= unit_slopes[depth - 1]
        slopes.scales[:] = ones @ (delta * embedded) + self.sparsity * np.sign(weights.scales)
        if angles.size:
            first = batch.X.shape[1]
            by_angle = (delta[:, first:] * weights.scales[first:]).reshape(angles.shape) * np.cos(angles)
            np.dot(ones, by_angle.reshape(len(ones), -1), out=slopes.phases.ravel())
            by_angle *= batch.X.take(self.quantities, axis=1)[:, None]
            np.dot(ones, by_angle.reshape(len(ones), -1), out=slopes.frequencies.ravel())
        return cost + self.sparsity * float(np.abs(weights.scales).sum())

    def _activate(self, Z: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """g(z) and g′(z) = 1 + tanh z + g(z) (1 − tanh z), both after dropout. Z is overwritten."""
        Z += bias
        gate = np.tanh(Z)
        slope = 1 - gate
        gate += 1
        gate *= self.dropout_mask(*Z.shape)
        Z *= gate
        slope *= Z
        slope += gate
        return Z, slope
