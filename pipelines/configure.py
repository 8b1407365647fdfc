"""Compose conf/ with params.yaml, check the result, and hash the data and the code."""

from thetalab.stages import configure

configure()
