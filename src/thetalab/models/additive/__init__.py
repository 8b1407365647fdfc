"""The additive model: a table for each column and a few for pairs, whose entries add up to the score."""

from thetalab.models.additive.training import FAMILIES

__all__ = ["FAMILIES"]
