"""Adam with decoupled weight decay, warm-up and a cosine schedule, on one flat vector and in place."""

import math

import numpy as np

from thetalab.base.arrays import Floats

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.95, 1e-7
_WARM_UP = 0.05
# The average looks back over a quarter of the steps so far, and over 100 steps at most.
_AVERAGE_EVERY, _SHARE_AVERAGED, _MOST_AVERAGED = 4, 0.25, 100


class AdamW:
    """`rates` and `decays` hold each parameter's peak learning rate and its weight decay."""

    def __init__(self, theta: Floats, rates: Floats, decays: Floats, steps: int) -> None:
        self.theta, self.rates, self.decays, self.steps = theta, rates, decays, steps
        self.average = theta.copy()
        """A moving average of θ, in which the noise of the batches cancels."""
        self._sum, self._sum_of_squares, self._move = np.zeros((3, len(theta)), theta.dtype)
        self._taken = 0

    def step(self, gradient: Floats) -> None:
        """Move θ. The gradient is overwritten."""
        t = self._taken = self._taken + 1
        self._sum *= _BETA_1
        self._sum += gradient
        self._sum_of_squares *= _BETA_2
        self._sum_of_squares += np.square(gradient, out=gradient)
        # The moments are kept as sums. This makes means of them, with Adam's bias correction.
        to_means = (1 - _BETA_1) / (1 - _BETA_1**t) * math.sqrt((1 - _BETA_2**t) / (1 - _BETA_2))

        move = np.sqrt(self._sum_of_squares, out=self._move)
        move += _EPSILON
        np.divide(self._sum, move, out=move)
        move *= to_means
        move += np.multiply(self.decays, self.theta, out=gradient)
        move *= self.rates
        move *= min(t / (_WARM_UP * self.steps), (1 + math.cos(math.pi * (t - 1) / self.steps)) / 2)
        self.theta -= move

        if t % _AVERAGE_EVERY == 0 or t == self.steps:
            np.subtract(self.theta, self.average, out=move)
            move *= min(_AVERAGE_EVERY / min(_SHARE_AVERAGED * t, _MOST_AVERAGED), 1)
            self.average += move
