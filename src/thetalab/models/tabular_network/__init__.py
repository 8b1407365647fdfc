"""A network made for tables: its hypothesis and gradient are in `layers`, its keys and fit in `training`."""

from thetalab.models.tabular_network.training import FAMILIES

__all__ = ["FAMILIES"]
