"""Adam with decoupled weight decay, a warm-up and a cosine schedule, for a planned number of steps."""

import math
from collections.abc import Callable

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.optimizers.adam import Adam
from thetalab.optimizers.soap import Axes

_WARM_UP = 0.05
# The average looks back over a quarter of the steps so far, and over 100 steps at most.
_AVERAGE_EVERY, _SHARE_AVERAGED, _MOST_AVERAGED = 4, 0.25, 100


class AdamW:
    """`rates` and `decays` hold each parameter's peak learning rate and its weight decay.

    `matrices` gives the views, into an array like θ, of the stacks of matrices that SOAP is to move.
    """

    def __init__(
        self,
        theta: Floats,
        rates: Floats,
        decays: Floats,
        steps: int,
        matrices: Callable[[Floats], list[Floats]] = lambda flat: [],
    ) -> None:
        self.theta, self.rates, self.decays, self.steps = theta, rates, decays, steps
        self.adam = Adam(theta, beta_2=0.95)
        self.gradient = np.zeros_like(theta)
        """Where the next step's gradient is to be written."""
        views = map(matrices, (self.gradient, self.adam.sum, self.adam.sum_of_squares))
        self.axes = [Axes(*each) for each in zip(*views, strict=True)]
        self.average = theta.copy()
        """A moving average of θ, in which the noise of the batches cancels."""

    def step(self) -> None:
        """Move θ in place. The gradient is overwritten."""
        for axes in self.axes:
            axes.turn_in(self.adam.updates)
        move, t = self.adam.move(self.gradient, 1), self.adam.updates
        for axes in self.axes:
            axes.turn_back()
        move += self.decays * self.theta
        move *= self.rates
        move *= min(t / (_WARM_UP * self.steps), (1 + math.cos(math.pi * (t - 1) / self.steps)) / 2)
        self.theta -= move

        if t % _AVERAGE_EVERY == 0 or t == self.steps:
            np.subtract(self.theta, self.average, out=move)
            move *= min(_AVERAGE_EVERY / min(_SHARE_AVERAGED * t, _MOST_AVERAGED), 1)
            self.average += move
