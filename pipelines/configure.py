"""Compose conf/ with params.yaml, check the result, and hash the data and the code."""

from pathlib import Path

from thetalab.config.stage import configure
from thetalab.messages import talking_to_user
from thetalab.project import Project

with talking_to_user():
    configure(Project.find(), Path("artifacts/config.json"))
