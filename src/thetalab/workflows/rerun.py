"""Going back from a stored run to its config and its rows."""

from thetalab.base.errors import UserError
from thetalab.config.commands import overrides_of, vary
from thetalab.config.flags import KEYS
from thetalab.config.overrides import section_of
from thetalab.config.record import ConfigRecord
from thetalab.config.schema import Config
from thetalab.config.sections import SEARCH
from thetalab.data.dataset import Dataset
from thetalab.tracking.workspace import Workspace
from thetalab.training import ingest


def dataset_of(workspace: Workspace, stored: ConfigRecord) -> tuple[Config, Dataset]:
    """Today's config for it, and the very table that it read."""
    if stored.in_memory:
        raise UserError("That run's table was given in Python, and is in no file.")
    config = vary(stored, {}, workspace.composer)
    if config.hashes["data"] != stored.hashes["data"]:
        raise UserError(
            f"{config.data.path} has changed since that run. Restore the file, or run the config again."
        )
    return config, ingest(config, workspace.project)


def search_that_chose(workspace: Workspace, trial: ConfigRecord) -> ConfigRecord:
    """Earlier releases stored no config of a `fit`, but its flags are among its trials' settings."""
    flags = {
        key: value
        for key, value in overrides_of(trial, workspace.composer).items()
        if section_of(key) in ("data", "split") or key in (*KEYS.values(), "model.seed")
    }
    return workspace.composer.compose(flags | {"model": SEARCH}).record
