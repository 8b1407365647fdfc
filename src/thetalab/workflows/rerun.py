"""Going back from a stored run to its config and its rows."""

from thetalab.base.errors import UserError
from thetalab.config.commands import vary
from thetalab.config.record import ConfigRecord
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.tracking.workspace import Workspace
from thetalab.training.steps import ingest


def was_in_memory(config: ConfigRecord) -> bool:
    return config.get("data.name") == "file" and not config.get("data.path")


def dataset_of(workspace: Workspace, stored: ConfigRecord) -> tuple[Config, Dataset]:
    """Today's config for it, and the very table that it read."""
    if was_in_memory(stored):
        raise UserError("That run's table was given in Python, and is in no file.")
    config = vary(stored, {}, workspace.composer)
    if config.hashes["data"] != stored.hashes["data"]:
        raise UserError(
            f"{config.data.path} has changed since that run. Restore the file, or run the config again."
        )
    return config, ingest(config, workspace.project)
