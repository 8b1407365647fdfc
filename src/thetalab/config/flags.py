"""The flags of the commands, which are also the keywords of `thetalab.fit`, as overrides."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.config.record import Overrides
from thetalab.data.options import ReadOptions

_OF_DATA = ("target", "task", "positive", "weight", "exposure", *(each.name for each in fields(ReadOptions)))
_OF_EVALUATION = ("metric", "threshold", "min_precision", "min_recall", "cost_fp", "cost_fn", "by")

KEYS = {
    **{flag: f"data.{flag}" for flag in _OF_DATA},
    "drop": "features.drop",
    "monotone": "training.monotone",
    **{flag: f"evaluation.{flag}" for flag in _OF_EVALUATION},
}


def flag_overrides(flags: Mapping[str, Any], project: Project) -> Overrides:
    """The settings that the given flags stand for. `data` is the table's path."""
    given = {key: flags[flag] for flag, key in KEYS.items() if flags.get(flag) is not None}
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}
    if "data.kinds" in given:
        given["data.kinds"] = dict(given["data.kinds"])
    if pairs := given.get("training.monotone"):
        directions = given["training.monotone"] = dict(pairs)
        if not isinstance(pairs, dict) and (both := [name for name, way in pairs if directions[name] != way]):
            raise UserError(f"--monotone gives both directions for {both[0]!r}. Choose one.")
    if flags.get("data"):
        given |= {"data": "file", "data.path": project.portable(flags["data"])}
    return given
