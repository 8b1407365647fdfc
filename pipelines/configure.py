"""Compose conf/ with params.yaml, check the result, and hash the data and the code."""

from pathlib import Path

from thetalab.config.composition import Composer
from thetalab.messages import talking_to_user
from thetalab.project import Project

with talking_to_user():
    composer = Composer(Project.find())
    config = composer.compose(composer.params)
    config.check_pairing()
    config.save(Path("artifacts/config.json"))
