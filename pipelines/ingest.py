"""Read the table, and draw each row's part."""

from pathlib import Path

from thetalab.config.schema import Config
from thetalab.experiment.steps import ingest
from thetalab.messages import talking_to_user
from thetalab.project import Project

with talking_to_user():
    config = Config.load(Path("artifacts/config.json"))
    ingest(config, Project.find()).save(Path("artifacts/dataset"))
