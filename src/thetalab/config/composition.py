"""Composing conf/, `params.yaml` and a command's overrides into a Config."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from thetalab.base.arrays import State
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.hashing import code_digest, digest, file_digest
from thetalab.base.project import Project
from thetalab.config.estimators import build_estimator, require_no_new_class
from thetalab.config.hydra_files import Composition, HydraFiles
from thetalab.config.overrides import CHOICES, GROUPS, literal, read_params, section_of
from thetalab.config.record import FINGERPRINT, LIBRARIES, TARGET, Overrides
from thetalab.config.schema import Config
from thetalab.config.search_space import SearchSpace
from thetalab.config.sections import BLEND, SEARCH, SECTIONS, BlendSpec, SearchSpec, defaults_of
from thetalab.data.files.limits import require_within_limits
from thetalab.external.inspection import libraries_digest, stored_unfitted
from thetalab.models import EstimatorSpec, family_names

_NAMING_COLUMNS = (
    "features.keep",
    "features.drop",
    "features.engineered",
    "training.monotone",
    "evaluation.by",
)
_FILES = (("data", "path"), ("split", "val_path"), ("split", "test_path"))
_OF_OUR_FITS = ("optimizer", "regularization")
_OF_ONE_MEMBER = ("model", *_OF_OUR_FITS, "training")


class Composer:
    def __init__(self, project: Project, *, table_digest: str | None = None) -> None:
        """`table_digest` stands for a table that is in memory, and so has no path."""
        self.project = project
        self.files = HydraFiles(project)
        self.file_digests: dict[Path, str] = {}
        self.estimators: dict[str, Any] = {}
        """Those that were given in Python, by their fingerprints."""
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

    def is_estimator(self, overrides: Overrides) -> bool:
        return self.has(overrides, "model", TARGET)

    def compose_sweep(self, points: Sequence[Overrides]) -> list[Config]:
        """On params.yaml. A setting that only some of the swept files have is for those alone."""
        laid = [self.on_params(point) for point in points]
        for key in (key for key in points[0] if "." in key and section_of(key) in GROUPS):
            section, name, *_ = key.split(".")
            takers = {
                choice: self._takes(each, section, name)
                for choice, each in {str(each.get(section)): each for each in laid}.items()
            }
            for each in laid if any(takers.values()) else ():
                if not takers[str(each.get(section))]:
                    del each[key]
        return list({config.identity: config for config in map(self.compose, laid)}.values())

    def compose(self, overrides: Overrides) -> Config:
        """The config that these overrides make of conf/ alone; see `on_params`."""
        if self.is_estimator(overrides):  # It has no use for these, so they must not tell two runs apart.
            overrides = {key: own for key, own in overrides.items() if section_of(key) not in _OF_OUR_FITS}
        choices, settings = self.settings(overrides)
        config = Config.validate(
            choices, settings, {"data": self._data_digest(settings), "code": code_digest()}
        )
        if isinstance(config.model, EstimatorSpec):
            return self._with_estimator(config, config.model.definition)
        if isinstance(config.model, SearchSpec):
            made_from = digest(self.files.contents(), config.record.settings["evaluation"])
            libraries = [self._libraries(each) for each in self._estimators_in_search(config.model)]
            return replace(config, hashes=config.hashes | {"search": made_from} | _of_libraries(libraries))
        if not isinstance(config.model, BlendSpec):
            return config
        shared = {key: value for key, value in overrides.items() if section_of(key) not in _OF_ONE_MEMBER}
        shared |= {"model.seed": config.model.seed, "training.bagging": config.training.bagging}
        shared |= {"training.monotone": config.training.monotone, "training.balance": config.training.balance}
        shared["evaluation.calibrate"] = True  # A blend always is, and its members are judged as it is.
        members = tuple(self._member(self.lay(shared, member)) for member in config.model.members)
        libraries = [each.hashes[LIBRARIES] for each in members if LIBRARIES in each.hashes]
        return replace(config, members=members, hashes=config.hashes | _of_libraries(libraries))

    def settings(self, overrides: Overrides) -> tuple[dict[str, str], State]:
        """The chosen files, and every setting as a plain value."""
        composition = self.files.chosen_by(overrides)
        values = {key: value for key, value in overrides.items() if key not in CHOICES}
        require_no_new_class(values, composition.settings["model"])
        if "${" not in repr(composition.settings):  # OmegaConf is slow, and there is nothing to resolve.
            return composition.choices, self._assigned(deepcopy(composition.settings), composition, values)
        try:
            tree = self._assigned(OmegaConf.create(composition.settings), composition, literal(values))
            settings: Any = OmegaConf.to_container(tree, resolve=True)
        except OmegaConfBaseException as error:
            raise UserError(f"Cannot resolve conf/: {error}") from None
        return composition.choices, settings

    def _with_estimator(self, config: Config, definition: State) -> Config:
        if definition[TARGET] is None:
            return replace(config, given_estimator=self.estimators.get(definition.get(FINGERPRINT, "")))
        chosen = {"model": config.choices["model"]}
        for key in definition:
            if not self._takes(chosen, "model", key):
                known = {**self.files.chosen_by(chosen).settings["model"], **self._parameters(chosen)}
                raise UserError(
                    f"model={chosen['model']} has no setting model.{key}. {did_you_mean(key, known)}"
                )
        libraries = libraries_digest(stored_unfitted(config.model.name, config.estimator))
        return replace(config, hashes=config.hashes | _of_libraries([libraries]))

    def _takes(self, overrides: Overrides, section: str, key: str) -> bool:
        """Whether it is a setting of the chosen file, or a parameter of the estimator that this names."""
        of_estimator = section == "model" and self.is_estimator(overrides)
        return self.has(overrides, section, key) or (of_estimator and key in self._parameters(overrides))

    def _parameters(self, overrides: Overrides) -> State:
        own = self._as_in_file(overrides)
        # CatBoost's get_params has only those that were given.
        return {} if own is None else {**signature(type(own)).parameters, **own.get_params()}

    def _libraries(self, overrides: Overrides) -> str:
        own = self._as_in_file(overrides)
        return "" if own is None else libraries_digest(stored_unfitted(overrides["model"], own))

    def _as_in_file(self, overrides: Overrides) -> Any:
        """The chosen estimator with its file's parameters, or None if it was given in Python."""
        section = self.settings({"model": overrides.get("model")})[1]["model"]
        definition = {key: section[key] for key in section if key not in defaults_of("model", section)}
        return None if section[TARGET] is None else build_estimator(section["name"], definition)

    def _estimators_in_search(self, spec: SearchSpec) -> list[Overrides]:
        named = [{"model": name} for name in spec.models]
        listed = [] if named else [each.settings for each in SearchSpace.load(self.project).candidates]
        listed = [each for each in listed if each.get("model") not in ("auto", *family_names())]
        return [each for each in (*named, *listed, *spec.estimators) if self.is_estimator(each)]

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
            is_known = name in known or TARGET in known  # An estimator's own parameters are checked later.
            if name == "name" or not is_known or (entry and not isinstance(known.get(name), dict)):
                raise UserError(self._explain_missing(composition, key, name))
            if isinstance(known.get(name), list) and not isinstance(value, list):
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


def _of_libraries(digests: Sequence[str]) -> dict[str, str]:
    return {LIBRARIES: digest(*digests)} if digests else {}
