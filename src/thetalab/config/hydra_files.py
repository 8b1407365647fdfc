"""The files of conf/, as Hydra composes them: the project's, and under them the package's."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, lru_cache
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
from thetalab.config.record import IN_PYTHON, TARGET, Overrides
from thetalab.config.sections import BLEND, SEARCH, SECTIONS, defaults_of


@dataclass(frozen=True)
class Composition:
    choices: dict[str, str]
    settings: State
    """Every key of every section, with interpolations not yet resolved."""
    hydra: State


class HydraFiles:
    def __init__(self, project: Project) -> None:
        self.folders = project.conf_folders
        self._sections: dict[tuple[str, str], State | None] = {}

    @cached_property
    def _composed(self) -> dict[tuple[str, ...], Composition]:
        return _compositions_of(frozenset(self.contents().items()))

    @property
    def search_path(self) -> str:
        return f"hydra.searchpath={spell([f'file://{folder}' for folder in self.folders[1:]])}"

    def options(self, group: str) -> list[str]:
        return sorted({path.stem for folder in self.folders for path in (folder / group).glob("*.yaml")})

    def contents(self) -> dict[str, bytes]:
        """Each file that is in force, by its path in conf/."""
        return {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for folder in reversed(self.folders)
            for path in (*folder.glob("*.yaml"), *folder.glob("*/**/*.yaml"))  # A group may be a link.
        }

    def path(self, group: str, choice: str) -> Path:
        # A choice may have come from a store, and must not reach a file outside conf/.
        for folder in [] if Path(choice).is_absolute() or ".." in Path(choice).parts else self.folders:
            if (path := folder / group / f"{choice}.yaml").is_file():
                return path
        raise UserError(f"There is no {group}={choice}. {did_you_mean(choice, self.options(group))}")

    def chosen_by(self, overrides: Overrides) -> Composition:
        """The files that these overrides choose."""
        chosen = {group: str(overrides[group]) for group in CHOICES if overrides.get(group) is not None}
        if (model := chosen.get("model", "")).startswith(IN_PYTHON):  # It has no file, and only overrides.
            rest = self.chosen_by(overrides | {"model": None})
            own = _filled("model", {TARGET: None}, model.removeprefix(IN_PYTHON))
            return Composition(rest.choices | {"model": model}, rest.settings | {"model": own}, rest.hydra)
        # Hydra takes a tenth of a second for each set of choices, and a search makes a dozen. A file that
        # fills its own section and nothing else needs no composing, so it is laid over the others' result.
        sections = {group: self._section_in(group, choice) for group, choice in chosen.items()}
        is_plain = chosen and "experiment" not in chosen and self._groups_keep_apart
        apart = {group: section for group, section in sections.items() if section and is_plain}
        arguments = tuple(f"{group}={choice}" for group, choice in chosen.items() if group not in apart)
        if arguments not in self._composed:
            self._composed[arguments] = self.compose(arguments)
        rest = self._composed[arguments]
        choices = rest.choices | {group: chosen[group] for group in apart}
        return Composition(choices, rest.settings | apart, rest.hydra)

    def _section_in(self, group: str, choice: str) -> State | None:
        """None for a file that only Hydra can compose."""
        if (group, choice) not in self._sections:
            given = _load(self.path(group, choice))
            match given.pop("defaults", None):
                case None:
                    section = given
                case [str(sibling), "_self_"] if sibling in self.options(group) and sibling != choice:
                    base = _load(self.path(group, sibling))
                    shared_mapping = any(isinstance(given.get(key), dict) for key in base)
                    section = {} if "defaults" in base or shared_mapping else base | given
                case _:
                    section = {}
            is_section = section and group in GROUPS
            self._sections[group, choice] = _filled(group, section, choice) if is_section else None
        return self._sections[group, choice]

    @cached_property
    def _groups_keep_apart(self) -> bool:
        """Whether no group's section takes keys from config.yaml, or from a file with its own package."""
        own, stock = (_load(self.folders[at] / "config.yaml") for at in (0, -1))
        files = (
            path for folder in self.folders for group in GROUPS for path in folder.glob(f"{group}/*.yaml")
        )
        if any(b"@package" in path.read_bytes() for path in files):
            return False
        return own.get("defaults") == stock["defaults"] and not own.keys() & GROUPS

    def compose(self, arguments: Sequence[str]) -> Composition:
        try:
            with _hydra_to_ourselves(), initialize_config_dir(str(self.folders[0]), version_base="1.3"):
                tree = compose("config", [*arguments, self.search_path], return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise UserError(f"Cannot compose {self.folders[0]}: {error}") from None
        content: Any = OmegaConf.to_container(tree)
        hydra = content.pop("hydra")
        choices = {group: str(hydra["runtime"]["choices"][group]) for group in GROUPS}
        for section in SECTIONS:
            content[section] = _filled(section, content.get(section) or {}, choices.get(section, ""))
        return Composition(choices, content, hydra)

    def sections_set_by(self, recipe: str) -> set[str]:
        content = _load(self.path("experiment", recipe))
        chosen = [key for entry in content.get("defaults", []) if isinstance(entry, dict) for key in entry]
        return {*content, *(key.rpartition("/")[2] for key in chosen)}


@lru_cache(maxsize=4)
def _compositions_of(files: frozenset[tuple[str, bytes]]) -> dict[tuple[str, ...], Composition]:
    """They outlast a fit, since a cross-validation makes many from the same files."""
    return {}


def _filled(section: str, given: State, choice: str) -> State:
    """With the defaults. A user's estimator that gives itself no name takes that of its file."""
    if section == "model" and TARGET in given:
        given = {"name": choice} | given
        if given["name"] in ("", "auto", BLEND, SEARCH):
            raise UserError(f"An estimator cannot be named {given['name']!r}. Choose another name.")
    return defaults_of(section, given) | given


def _load(path: Path) -> State:
    try:
        content: Any = deepcopy(_parsed(path.read_bytes()))
    except (OmegaConfBaseException, YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values, as in `name: network`.")
    return content


@lru_cache(maxsize=256)
def _parsed(file: bytes) -> Any:
    return OmegaConf.to_container(OmegaConf.load(io.BytesIO(file)))


@contextmanager
def _hydra_to_ourselves() -> Iterator[None]:
    """`thetalab.fit` may be called from a program that uses Hydra itself, and Hydra allows one user."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = theirs
