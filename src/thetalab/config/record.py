"""A config as plain data, as results keep it, so that no change of the schema can make it unreadable."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from thetalab.base.arrays import State

Overrides: TypeAlias = dict[str, Any]

TARGET = "_target_"
"""The key that marks a `model` section as a user's own estimator, and names its class."""
IN_PYTHON, FINGERPRINT = "python:", "fingerprint"
"""An estimator that was given in Python is chosen as `model=python:NAME`, and known by a hash."""
LIBRARIES = "libraries"
"""The hash, in a config that uses estimators, of their libraries' versions and their classes' source."""


@dataclass(frozen=True)
class ConfigRecord:
    identity: str
    choices: dict[str, str]
    """The file that was chosen in each group of conf/."""
    settings: State
    """Each section's keys and values."""
    hashes: dict[str, str]
    """Of the `data` and of the `code`."""

    def flat(self) -> Overrides:
        """Every choice, as in `model`, and every setting, as in `model.hidden`."""
        values = {
            f"{section}.{key}": value
            for section, settings in self.settings.items()
            for key, value in settings.items()
            if key != "name"
        }
        return self.choices | values

    def get(self, key: str, default: Any = None) -> Any:
        section, _, name = key.partition(".")
        return self.settings.get(section, {}).get(name, default)

    @property
    def costs(self) -> tuple[float, float] | None:
        """Of a false alarm and of a miss."""
        cost_fp, cost_fn = self.get("evaluation.cost_fp"), self.get("evaluation.cost_fn")
        return (cost_fp, cost_fn) if cost_fp else None

    @property
    def in_memory(self) -> bool:
        """Whether the table was given in Python, and so is in no file."""
        return self.get("data.name") == "file" and not self.get("data.path")

    @property
    def is_estimator(self) -> bool:
        return TARGET in self.settings["model"]

    @property
    def estimator_class(self) -> str:
        """The short name of its estimator's class, if it has one."""
        return str(self.get(f"model.{TARGET}") or self.get("model.class", "")).rpartition(".")[2]

    @property
    def has_python_estimator(self) -> bool:
        """Whether it uses one that was given in Python, so that no command can make it again."""
        models = [self.choices, *self.get("model.members", ()), *self.get("model.estimators", ())]
        return any(str(each.get("model")).startswith(IN_PYTHON) for each in models)

    @property
    def data_name(self) -> str:
        if path := self.get("data.path"):
            return Path(path).name.partition(".")[0]
        return "table" if self.get("data.name") == "file" else str(self.get("data.name"))

    @classmethod
    def from_state(cls, state: State) -> Self:
        """From the form in which earlier releases stored it."""
        others = ("identity", "choices", "hashes", "members")
        settings = {name: section for name, section in state.items() if name not in others}
        return cls(state["identity"], state["choices"], settings, state["hashes"])
