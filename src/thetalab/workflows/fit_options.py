"""What `fit` is asked to do, by the command's flags or by the keywords of `thetalab.fit`.

A search that has its config already takes from here only where it runs, and the folder of its model.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from thetalab.base.errors import UserError

EffortName = Literal["quick", "standard", "thorough"]
Preference = Literal["best", "single", "simplest"]
SplitName = Literal["auto", "random"]


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    flags: dict[str, Any] = field(default_factory=dict)
    """Those that are settings, such as `target` and `cost_fp`. `data` is the table's path."""
    table: object = None
    """The table itself, where it is in memory."""
    out: Path | None = None
    group: str | None = None
    time_column: str | None = None
    split: SplitName = "auto"
    effort: EffortName = "standard"
    models: Sequence[str] = ()
    estimators: Mapping[str, Any] = field(default_factory=dict)
    """The user's own, by name, which only Python can give."""
    raw_frame: Sequence[str] = ()
    """The names of those among them that take the typed columns."""
    choose: Preference = "best"
    budget: float | None = None
    seed: int = 0
    set: Sequence[str] | dict[str, Any] = ()
    """Settings for every candidate, as `KEY=VALUE` or in Python as a dict."""
    jobs: int | None = None
    cluster: str | None = None
    own_process: bool = False
    """Whether this process is thetalab's own, and not that of a program which calls it."""
    started: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        for name, kind in (("split", SplitName), ("effort", EffortName), ("choose", Preference)):
            if getattr(self, name) not in (known := get_args(kind)):
                raise UserError(f"{name} is one of {', '.join(known)}, not {getattr(self, name)!r}.")
        if self.split == "random" and (self.group, self.time_column) != (None, None):
            raise UserError("--split random goes with neither --group nor --time-column.")
        if isinstance(self.set, str):
            object.__setattr__(self, "set", [self.set])
        if not (
            isinstance(self.estimators, Mapping) and all(isinstance(name, str) for name in self.estimators)
        ):
            raise UserError('estimators is a dict by name, as in {"forest": ExtraTreesRegressor()}.')
        for name in self.raw_frame:
            if name not in self.estimators:
                raise UserError(f"raw_frame names {name!r}, which is not among the estimators.")
        if self.jobs is not None and self.jobs != -1 and self.jobs < 1:
            raise UserError("jobs is 1 or more, or -1 for one per core.")


PYTHON_OPTIONS = ["estimators", "raw_frame"]
_NO_OPTIONS = ("flags", "table", "own_process", "started", *PYTHON_OPTIONS)
SEARCH_OPTIONS = [each.name for each in fields(FitOptions) if each.name not in _NO_OPTIONS]
