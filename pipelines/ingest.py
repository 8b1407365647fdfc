"""Read the table, and draw each row's part."""

from pathlib import Path

from thetalab.base.messages import talking_to_user
from thetalab.base.project import Project
from thetalab.config.schema import Config
from thetalab.trial.steps import ingest

with talking_to_user():
    config = Config.load(Path("artifacts/config.json"))
    ingest(config, Project.find()).save(Path("artifacts/dataset"))
