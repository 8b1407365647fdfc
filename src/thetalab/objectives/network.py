"""Forward and back propagation through a feed-forward network.

Layer l computes Z = A W + b from the activations A of the layer before. Hidden layers pass Z through
the activation function; the last layer's Z goes to the loss.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import Loss
from thetalab.objectives.objective import Objective
from thetalab.objectives.penalty import Penalty


class Layer(NamedTuple):
    weights: Floats
    bias: Floats


class Activation(NamedTuple):
    apply: Callable[[Floats], Floats]
    """g(Z). It may overwrite Z."""
    slope: Callable[[Floats], Floats]
    """g′(Z), in terms of A = g(Z)."""
    gain: float
    """Scales the random starting weights, so that signals keep their size from layer to layer."""


def _relu(Z: Floats) -> Floats:
    # Against a row of zeros NumPy uses its vector instructions, which it does not against the scalar 0.
    np.maximum(Z, np.zeros(Z.shape[1], Z.dtype), out=Z)
    return Z


ACTIVATIONS = {
    "sigmoid": Activation(lambda Z: 0.5 + 0.5 * np.tanh(0.5 * Z), lambda A: A * (1 - A), gain=2.0),
    "tanh": Activation(lambda Z: np.tanh(Z, out=Z), lambda A: 1 - A * A, gain=1.0),
    "relu": Activation(_relu, lambda A: (A > 0).astype(A.dtype), gain=1.0),
}


def forward(layers: Sequence[Layer], activation: Activation, X: Floats) -> list[Floats]:
    """X, each hidden layer's activations, and last the output layer's scores."""
    outputs = [X]
    for depth, (weights, bias) in enumerate(layers, start=1):
        Z = outputs[-1] @ weights
        Z += bias
        outputs.append(activation.apply(Z) if depth < len(layers) else Z)
    return outputs


class NetworkObjective(Objective):
    def __init__(
        self, examples: Examples, loss: Loss, penalty: Penalty, hidden: Sequence[int], activation: str
    ) -> None:
        self.activation = ACTIVATIONS[activation]
        self.shapes = list(pairwise([examples.X.shape[1], *hidden, examples.Y.shape[1]]))
        sizes = [units for _, units in self.shapes] + [inputs * units for inputs, units in self.shapes]
        ends = list(accumulate(sizes, initial=0))
        spans, depth = [slice(*span) for span in pairwise(ends)], len(self.shapes)
        self._places = list(zip(spans[depth:], self.shapes, spans[:depth], strict=True))
        super().__init__(examples, loss, penalty, biases=ends[depth], size=ends[-1])

    def layers(self, theta: Floats) -> list[Layer]:
        """Views into the flat vector, so that an optimizer updates every layer in one operation."""
        return [Layer(theta[weights].reshape(shape), theta[bias]) for weights, shape, bias in self._places]

    def random_start(self, seed: int) -> Floats:
        """Uniform in ±√(6 / (inputs + units)). From equal weights, every unit would learn the same."""
        rng = np.random.default_rng(seed)
        theta = np.zeros(self.size, self.examples.X.dtype)
        for weights, bias in self.layers(theta):
            reach = self.activation.gain * np.sqrt(6 / sum(weights.shape))
            weights[:] = rng.uniform(-reach, reach, weights.shape)
            bias[:] = rng.uniform(-reach, reach, bias.shape)
        return theta

    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        layers, gradient = self.layers(theta), np.empty_like(theta)
        *inputs, Z = forward(layers, self.activation, batch.X)
        cost, delta = self.loss.mean(Z, batch.Y, batch.row_weights)  # δ = ∂J/∂Z, of the layer at hand.
        ones = np.ones(len(Z), Z.dtype)
        for depth, slopes in reversed(list(enumerate(self.layers(gradient)))):
            np.matmul(inputs[depth].T, delta, out=slopes.weights)
            np.matmul(ones, delta, out=slopes.bias)
            if depth > 0:
                delta = delta @ layers[depth].weights.T
                delta *= self.activation.slope(inputs[depth])
        return cost, gradient
