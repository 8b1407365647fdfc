"""Composing conf/, `params.yaml` and a command's overrides into a Config."""

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from thetalab.base.arrays import State
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.hashing import code_digest, digest, file_digest
from thetalab.base.project import Project
from thetalab.config.overrides import GROUPS, Overrides, read_params, section_of
from thetalab.config.schema import Config
from thetalab.data.files.limits import require_within_limits

_CHOICES = (*GROUPS, "experiment")
_NAMING_COLUMNS = ("features.keep", "features.drop", "features.engineered")
_FILES = (("data", "path"), ("split", "val_path"), ("split", "test_path"))


class Composer:
    """Hydra composes each set of choices once; values are then set on copies, which is far quicker."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._trees: dict[tuple[str, ...], DictConfig] = {}
        self._plain_trees: dict[int, tuple[dict[str, str], State]] = {}
        self.file_digests: dict[Path, str] = {}

    @cached_property
    def params(self) -> Overrides:
        return read_params(self.project.params) if self.project.has_pipeline else {}

    def on_params(self, overrides: Overrides) -> Overrides:
        """Lay overrides over params.yaml. A recipe takes its place in the sections that it sets."""
        recipe = overrides.get("experiment")
        replaced = self._sections_set_by(recipe) if recipe else set()
        kept = {key: value for key, value in self.params.items() if section_of(key) not in replaced}
        return self.lay({} if "data" in replaced else kept, overrides)

    def lay(self, base: Overrides, overrides: Overrides) -> Overrides:
        """Where a group is chosen anew, the base keeps only the settings that still mean something."""
        anew = {group for group in GROUPS if overrides.get(group) not in (None, base.get(group))}

        def still_applies(key: str) -> bool:
            section, name = [*key.split("."), ""][:2]
            if "data" in anew and (section == "data" or f"{section}.{name}" in _NAMING_COLUMNS):
                return False
            return not name or section not in anew or name in self.tree(base | overrides)[section]

        return {key: value for key, value in base.items() if still_applies(key)} | overrides

    def compose(self, overrides: Overrides) -> Config:
        """The config that these overrides make of conf/ alone; see `on_params`."""
        choices, settings = self.settings(overrides)
        paths = [settings[section].get(key) for section, key in _FILES]
        if settings["data"]["name"] == "file" and not (paths[0] and settings["data"]["target"]):
            raise UserError("data=file needs --data (data.path) and --target (data.target).")
        contents = [self._file_digest(str(path)) for path in paths if path]
        hashes = {"data": digest(settings["data"]["name"], contents), "code": code_digest()}
        return Config.validate(choices, settings, hashes)

    def settings(self, overrides: Overrides) -> tuple[dict[str, str], State]:
        choices, unresolved = self._plain(self.tree(overrides))
        values = {key: value for key, value in overrides.items() if key not in _CHOICES}
        settings = _resolve(unresolved, values) if "${" in repr(unresolved) else copy.deepcopy(unresolved)
        for key, value in values.items():
            self._assign(settings, choices, key, value)
        return choices, settings

    def tree(self, overrides: Overrides) -> DictConfig:
        """Hydra's composition of the choices among these overrides, with its own `hydra` node."""
        chosen = {group: str(overrides[group]) for group in _CHOICES if overrides.get(group) is not None}
        if () in self._trees and "experiment" not in chosen:
            # Composing is slow, and naming a default changes nothing.
            usual = self._trees[()].hydra.runtime.choices
            chosen = {group: choice for group, choice in chosen.items() if choice != usual[group]}
        arguments = tuple(f"{group}={choice}" for group, choice in chosen.items())
        if arguments not in self._trees:
            for group, choice in chosen.items():
                self._known(group, choice)
            self._trees[arguments] = self.compose_by_hydra(arguments)
        return self._trees[arguments]

    def compose_by_hydra(self, arguments: Sequence[str]) -> DictConfig:
        try:
            with initialize_config_dir(str(self.project.conf), version_base="1.3"):
                return compose("config", list(arguments), return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise UserError(f"Cannot compose {self.project.conf}: {error}") from None

    def options(self, group: str) -> list[str]:
        return sorted(path.stem for path in (self.project.conf / group).glob("*.yaml"))

    def _plain(self, tree: DictConfig) -> tuple[dict[str, str], State]:
        if id(tree) not in self._plain_trees:
            content: Any = OmegaConf.to_container(tree)
            chosen = content.pop("hydra")["runtime"]["choices"]
            self._plain_trees[id(tree)] = {group: str(chosen[group]) for group in GROUPS}, content
        return self._plain_trees[id(tree)]

    def _known(self, group: str, choice: str) -> str:
        if choice not in self.options(group):
            raise UserError(f"There is no {group}={choice}. {did_you_mean(choice, self.options(group))}")
        return choice

    def _sections_set_by(self, recipe: str) -> set[str]:
        path = self.project.conf / "experiment" / f"{self._known('experiment', recipe)}.yaml"
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
        chosen = [key for entry in content.get("defaults", []) if isinstance(entry, dict) for key in entry]
        return {*content, *(key.rpartition("/")[2] for key in chosen)}

    def _assign(self, settings: State, choices: dict[str, str], key: str, value: Any) -> None:
        section, _, name = key.partition(".")
        if section not in settings or not name:
            known = did_you_mean(
                key, [*_CHOICES, *(f"{s}.{k}" for s in settings for k in settings[s])], most=8
            )
            raise UserError(f"There is no setting {key!r}. {known}")
        name, _, entry = name.partition(".")
        keys = [known for known in settings[section] if known != "name"]
        if name not in keys or (entry and not isinstance(settings[section][name], dict)):
            raise UserError(self._explain_missing(choices, key, name, keys))
        current = settings[section][name]
        if entry:
            current[entry] = value
        elif isinstance(current, list) and not isinstance(value, list):
            settings[section][name] = [] if value is None else [value]
        else:
            # `data.positive=true` names a class.
            spelled = name == "positive" and isinstance(value, bool)
            settings[section][name] = str(value) if spelled else copy.deepcopy(value)

    def _explain_missing(self, choices: dict[str, str], key: str, name: str, keys: list[str]) -> str:
        section = section_of(key)
        chosen = f"{section}={choices[section]}" if section in choices else section
        owners = [
            f"{section}={option}"
            for option in self.options(section)
            if name in self.tree({section: option})[section] and option != choices[section]
        ]
        if owners and name != "name":
            return f"{chosen} has no setting {key}. It belongs to {', '.join(owners)}."
        return f"{chosen} has no setting {key}. " + (did_you_mean(name, keys) if keys else "It has none.")

    def _file_digest(self, name: str) -> str:
        path = self.project.data_root(name) / Path(name).expanduser()
        if path not in self.file_digests:
            try:
                require_within_limits(name, size=path.stat().st_size)
                self.file_digests[path] = file_digest(path)
            except OSError as error:
                pull = " Fetch it with `dvc pull`." if Path(f"{path}.dvc").exists() else ""
                raise UserError(f"Cannot read {path}: {error.strerror}.{pull}") from None
        return self.file_digests[path]


def _resolve(unresolved: State, values: Overrides) -> State:
    """Plain values. Numbers are overridden first, so that `${split.seed}` in conf/ follows them."""
    tree = OmegaConf.create(unresolved)
    try:
        for key, value in values.items():
            if isinstance(value, int | float) and key.count(".") == 1:
                section, name = key.split(".")
                if isinstance(tree.get(section, {}).get(name), int | float):
                    tree[section][name] = value
        settings: Any = OmegaConf.to_container(tree, resolve=True)
    except OmegaConfBaseException as error:
        raise UserError(f"Cannot resolve conf/: {error}") from None
    return dict(settings)
