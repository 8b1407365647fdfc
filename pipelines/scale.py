"""Learn the preprocessing from the training rows alone."""

from thetalab.stages import scale

scale()
