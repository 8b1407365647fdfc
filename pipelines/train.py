"""Fit the model."""

from thetalab.stages import train

train()
