"""The registered model of a table and target."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.wording import listed
from thetalab.predictor import Predictor
from thetalab.selection import slug
from thetalab.tracking import tags
from thetalab.tracking.records import RegisteredVersion
from thetalab.tracking.runs.history import fetch_model, fetch_outcome, trial_run
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result
from thetalab.workflows.contest import Contestant

ALIAS = "champion"


@dataclass(frozen=True)
class Champion:
    version: RegisteredVersion
    model: Contestant
    file_hash: str


def find_champion(
    workspace: Workspace, result: Result, predictor: Predictor, name: str | None = None
) -> tuple[str, Champion | None]:
    """The registered name for this table and target, and what it holds. Two of them never share a name."""
    targets = result.target.columns
    if name:
        champion = _champion(workspace, name)
        if champion and champion.model.predictor.target.columns != targets:
            raise UserError(
                f"{name!r} predicts {listed(champion.model.predictor.target.columns)}. Give another --name."
            )
        return name, champion
    words = [result.config.data_name, *result.config.get("data.target", [])]
    plain = slug("-".join(words))
    table = result.config.get("data.path") or result.config.hashes["data"]
    names = [
        plain,
        f"{plain}-{digest(table, targets)[:6]}",
        f"{plain}-{digest(table, targets, predictor.layout.columns)[:6]}",
    ]
    found = {each: _champion(workspace, each) for each in names}
    for each, champion in found.items():
        if champion and _is_of_same_table(champion, result, predictor):
            return each, champion
    # A name that has lost letters says too little, and is left to whoever has it.
    free = [each for each in names[not all(word.isascii() for word in words) :] if not found[each]]
    if not free:
        raise UserError(f"{plain!r} is the name of another table's model. Give this one a --name.")
    return free[0], None


def _champion(workspace: Workspace, name: str) -> Champion | None:
    version = workspace.tracker.registered(name, ALIAS) or workspace.tracker.registered(name)
    if version is None:
        return None
    (predictor, file_hash), result = fetch_model(workspace, f"models:/{name}/{version.version}"), None
    with suppress(UserError):
        run = trial_run(workspace, version.run_id or "-")
        # Earlier releases rewrote the run of a `fit` that was repeated, which then describes another model.
        if not run.tags.get(tags.BEST_RUN) or run.tags.get(tags.MODEL_HASH, file_hash) == file_hash:
            result = fetch_outcome(workspace, run)
    return Champion(version, Contestant(predictor, result if isinstance(result, Result) else None), file_hash)


def _is_of_same_table(champion: Champion, result: Result, predictor: Predictor) -> bool:
    """The same contents or, as in a table that has grown, the same path and mostly the same columns."""
    if champion.model.predictor.target.columns != result.target.columns:
        return False
    then = champion.model.result.config if champion.model.result else None
    if then and then.hashes["data"] == result.config.hashes["data"]:
        return True
    if result.config.in_memory:  # It has no path, so only its rows can tell.
        old_rows, new_rows = champion.model.predictor.trained_rows, predictor.trained_rows
        return bool(old_rows and new_rows and np.isin(old_rows.hashes, new_rows.hashes).mean() > 0.5)
    old, new = set(champion.model.predictor.layout.columns), set(predictor.layout.columns)
    same_place = not then or then.get("data.path") == result.config.get("data.path")
    return same_place and 2 * len(old & new) > len(old | new)
