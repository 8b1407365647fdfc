"""Adam with decoupled weight decay, a warm-up and a cosine schedule, for a planned number of steps."""

import math

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.optimizers.adam import Adam

_WARM_UP = 0.05
# The average looks back over a quarter of the steps so far, and over 100 steps at most.
_AVERAGE_EVERY, _SHARE_AVERAGED, _MOST_AVERAGED = 4, 0.25, 100


class AdamW:
    """`rates` and `decays` hold each parameter's peak learning rate and its weight decay."""

    def __init__(self, theta: Floats, rates: Floats, decays: Floats, steps: int) -> None:
        self.theta, self.rates, self.decays, self.steps = theta, rates, decays, steps
        self.adam = Adam(theta, beta_2=0.95)
        self.average = theta.copy()
        """A moving average of θ, in which the noise of the batches cancels."""

    def step(self, gradient: Floats) -> None:
        """Move θ in place. The gradient is overwritten."""
        move, t = self.adam.move(gradient, 1), self.adam.updates
        move += self.decays * self.theta
        move *= self.rates
        move *= min(t / (_WARM_UP * self.steps), (1 + math.cos(math.pi * (t - 1) / self.steps)) / 2)
        self.theta -= move

        if t % _AVERAGE_EVERY == 0 or t == self.steps:
            np.subtract(self.theta, self.average, out=move)
            move *= min(_AVERAGE_EVERY / min(_SHARE_AVERAGED * t, _MOST_AVERAGED), 1)
            self.average += move
