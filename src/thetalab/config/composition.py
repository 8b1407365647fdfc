"""Composing conf/, `params.yaml` and a command's overrides into a Config."""

import re
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from thetalab.base.arrays import State
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.hashing import code_digest, digest, file_digest
from thetalab.base.project import Project
from thetalab.config.hydra_files import Composition, HydraFiles
from thetalab.config.overrides import CHOICES, GROUPS, read_params, section_of
from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.config.sections import BLEND, SEARCH, SECTIONS, BlendSpec
from thetalab.data.files.limits import require_within_limits

_NAMING_COLUMNS = (
    "features.keep",
    "features.drop",
    "features.engineered",
    "training.monotone",
    "evaluation.by",
)
_FILES = (("data", "path"), ("split", "val_path"), ("split", "test_path"))
_OF_ONE_MEMBER = ("model", "optimizer", "regularization", "training")


class Composer:
    def __init__(self, project: Project, *, table_digest: str | None = None) -> None:
        """`table_digest` stands for a table that is in memory, and so has no path."""
        self.project = project
        self.files = HydraFiles(project)
        self.file_digests: dict[Path, str] = {}
        self._table_digest = table_digest

    @cached_property
    def params(self) -> Overrides:
        return read_params(self.project.params) if self.project.has_pipeline else {}

    def on_params(self, overrides: Overrides) -> Overrides:
        """Lay overrides over params.yaml. A recipe takes its place in the sections that it sets."""
        recipe = overrides.get("experiment")
        replaced = self.files.sections_set_by(recipe) if recipe else set()
        kept = {key: value for key, value in self.params.items() if section_of(key) not in replaced}
        return self.lay({} if "data" in replaced else kept, overrides)

    def lay(self, base: Overrides, overrides: Overrides) -> Overrides:
        """Where a group is chosen anew, the base keeps only the settings that still mean something."""
        anew = {group for group in GROUPS if overrides.get(group) not in (None, base.get(group))}

        def still_applies(key: str) -> bool:
            section, name = [*key.split("."), ""][:2]
            if "data" in anew and (section == "data" or f"{section}.{name}" in _NAMING_COLUMNS):
                return False
            return not name or section not in anew or self.has(base | overrides, section, name)

        return {key: value for key, value in base.items() if still_applies(key)} | overrides

    def has(self, overrides: Overrides, section: str, key: str) -> bool:
        """Whether the files that these overrides choose have this setting."""
        return key in self.files.chosen_by(overrides).settings[section]

    def compose(self, overrides: Overrides) -> Config:
        """The config that these overrides make of conf/ alone; see `on_params`."""
        choices, settings = self.settings(overrides)
        config = Config.validate(
            choices, settings, {"data": self._data_digest(settings), "code": code_digest()}
        )
        if config.is_search:
            made_from = digest(self.files.contents(), config.record.settings["evaluation"])
            return replace(config, hashes=config.hashes | {"search": made_from})
        if not isinstance(config.model, BlendSpec):
            return config
        shared = {key: value for key, value in overrides.items() if section_of(key) not in _OF_ONE_MEMBER}
        shared |= {"model.seed": config.model.seed, "training.bagging": config.training.bagging}
        shared |= {"training.monotone": config.training.monotone, "training.balance": config.training.balance}
        shared["evaluation.calibrate"] = True  # A blend always is, and its members are judged as it is.
        members = (self._member(self.lay(shared, member)) for member in config.model.members)
        return replace(config, members=tuple(members))

    def settings(self, overrides: Overrides) -> tuple[dict[str, str], State]:
        """The chosen files, and every setting as a plain value."""
        composition = self.files.chosen_by(overrides)
        values = {key: value for key, value in overrides.items() if key not in CHOICES}
        if "${" not in repr(composition.settings):  # OmegaConf is slow, and there is nothing to resolve.
            return composition.choices, self._assigned(deepcopy(composition.settings), composition, values)
        try:
            tree = self._assigned(OmegaConf.create(composition.settings), composition, _literal(values))
            settings: Any = OmegaConf.to_container(tree, resolve=True)
        except OmegaConfBaseException as error:
            raise UserError(f"Cannot resolve conf/: {error}") from None
        return composition.choices, settings

    def _member(self, overrides: Overrides) -> Config:
        if self.files.chosen_by(overrides).settings["model"]["name"] in (BLEND, SEARCH):
            raise UserError("A member of a blend cannot be a blend itself, or a search.")
        return self.compose(overrides)

    def _assigned(self, tree: Any, composition: Composition, values: Overrides) -> Any:
        for key, value in values.items():
            section, name, entry = [*key.split(".", 2), "", ""][:3]
            known = composition.settings.get(section)
            if not isinstance(known, dict) or not name:
                keys = (f"{each}.{key}" for each in SECTIONS for key in composition.settings[each])
                raise UserError(
                    f"There is no setting {key!r}. {did_you_mean(key, [*CHOICES, *keys], most=8)}"
                )
            if name == "name" or name not in known or (entry and not isinstance(known[name], dict)):
                raise UserError(self._explain_missing(composition, key, name))
            if isinstance(known[name], list) and not isinstance(value, list):
                value = [] if value is None else [value]
            elif name == "positive" and isinstance(value, bool):  # `data.positive=true` names a class.
                value = str(value)
            (tree[section][name] if entry else tree[section])[entry or name] = deepcopy(value)
        return tree

    def _explain_missing(self, composition: Composition, key: str, name: str) -> str:
        section, choices = section_of(key), composition.choices
        chosen = f"{section}={choices[section]}" if section in choices else section
        owners = [
            f"{section}={option}"
            for option in self.files.options(section)
            if option != choices[section] and self.has({section: option}, section, name)
        ]
        if owners and name != "name":
            return f"{chosen} has no setting {key}. It belongs to {', '.join(owners)}."
        keys = [known for known in composition.settings[section] if known != "name"]
        return f"{chosen} has no setting {key}. " + (did_you_mean(name, keys) if keys else "It has none.")

    def _data_digest(self, settings: State) -> str:
        data, paths = settings["data"], [settings[section].get(key) for section, key in _FILES]
        if data["name"] == "file" and not ((paths[0] or self._table_digest) and data["target"]):
            raise UserError("data=file needs --data (data.path) and --target (data.target).")
        contents = [self._file_digest(str(path)) for path in paths if path]
        return digest(data["name"], [self._table_digest, *contents] if self._table_digest else contents)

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


def _literal(value: Any) -> Any:
    """Escaped, so that OmegaConf does not take a column named `${x}` for an interpolation."""
    match value:
        case str():
            return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
        case list() | tuple():
            return [_literal(item) for item in value]
        case dict():
            return {key: _literal(item) for key, item in value.items()}
    return value
