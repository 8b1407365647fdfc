"""Compose conf/ with params.yaml, check the result, and hash the data and the code."""

from pathlib import Path

from thetalab.base.messages import talking_to_user
from thetalab.base.project import Project
from thetalab.config.stage import configure

with talking_to_user():
    configure(Project.find(), Path("artifacts/config.json"))
