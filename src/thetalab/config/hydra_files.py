"""The files of conf/, as Hydra composes them: the project's, and under them the package's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from thetalab.base.arrays import State
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.project import Project
from thetalab.config.overrides import CHOICES, GROUPS, spell
from thetalab.config.record import Overrides
from thetalab.config.sections import SECTIONS, defaults_of


@dataclass(frozen=True)
class Composition:
    choices: dict[str, str]
    settings: State
    """Every key of every section, with interpolations not yet resolved."""
    hydra: State


class HydraFiles:
    def __init__(self, project: Project) -> None:
        self.folders = project.conf_folders
        self._composed: dict[tuple[str, ...], Composition] = {}

    @property
    def search_path(self) -> str:
        return f"hydra.searchpath={spell([f'file://{folder}' for folder in self.folders[1:]])}"

    def options(self, group: str) -> list[str]:
        return sorted({path.stem for folder in self.folders for path in (folder / group).glob("*.yaml")})

    def path(self, group: str, choice: str) -> Path:
        if choice not in self.options(group):
            raise UserError(f"There is no {group}={choice}. {did_you_mean(choice, self.options(group))}")
        return next(path for each in self.folders if (path := each / group / f"{choice}.yaml").exists())

    def chosen_by(self, overrides: Overrides) -> Composition:
        """The files that these overrides choose. Composing is slow, so each set is composed once."""
        chosen = {group: str(overrides[group]) for group in CHOICES if overrides.get(group) is not None}
        if () in self._composed and "experiment" not in chosen:
            usual = self._composed[()].choices
            chosen = {group: choice for group, choice in chosen.items() if choice != usual[group]}
        arguments = tuple(f"{group}={choice}" for group, choice in chosen.items())
        if arguments not in self._composed:
            for group, choice in chosen.items():
                self.path(group, choice)
            self._composed[arguments] = self.compose(arguments)
        return self._composed[arguments]

    def compose(self, arguments: Sequence[str]) -> Composition:
        try:
            with _hydra_to_ourselves(), initialize_config_dir(str(self.folders[0]), version_base="1.3"):
                tree = compose("config", [*arguments, self.search_path], return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise UserError(f"Cannot compose {self.folders[0]}: {error}") from None
        content: Any = OmegaConf.to_container(tree)
        hydra = content.pop("hydra")
        for section in SECTIONS:
            given = content.get(section) or {}
            content[section] = defaults_of(section, given) | given
        return Composition(
            {group: str(hydra["runtime"]["choices"][group]) for group in GROUPS}, content, hydra
        )

    def sections_set_by(self, recipe: str) -> set[str]:
        content: Any = OmegaConf.to_container(OmegaConf.load(self.path("experiment", recipe)))
        chosen = [key for entry in content.get("defaults", []) if isinstance(entry, dict) for key in entry]
        return {*content, *(key.rpartition("/")[2] for key in chosen)}


@contextmanager
def _hydra_to_ourselves() -> Iterator[None]:
    """`thetalab.fit` may be called from a program that uses Hydra itself, and Hydra allows one user."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = theirs
