"""From a config back to the overrides, and the command, that give it."""

import shlex

from thetalab.base.arrays import Task
from thetalab.config.composition import Composer
from thetalab.config.overrides import GROUPS, spell
from thetalab.config.record import ConfigRecord, Overrides
from thetalab.config.schema import Config
from thetalab.models import resolve_model

# These may hold names that Hydra's grammar cannot, so they go by flags.
_FLAGS = {
    "data.path": "--data",
    "data.target": "--target",
    "data.kinds": "--kind",
    "training.monotone": "--monotone",
}


def overrides_of(config: ConfigRecord, composer: Composer) -> Overrides:
    """Every choice, and the settings that differ from those of the chosen files."""
    defaults = composer.files.chosen_by(config.choices).settings
    unset = ... if config.is_estimator else None  # An estimator's own default need not be None.
    return config.choices | {
        f"{section}.{key}": value
        for section, settings in config.settings.items()
        for key, value in settings.items()
        if key != "name" and value != defaults[section].get(key, unset if section == "model" else None)
    }


def vary(config: ConfigRecord, changes: Overrides, composer: Composer) -> Config:
    """Today's config for a recorded one, with these changes."""
    return composer.compose(composer.lay(overrides_of(config, composer), changes))


def run_command(config: ConfigRecord, composer: Composer) -> str:
    """A `thetalab run` that gives this config, whatever params.yaml comes to hold."""
    if config.has_python_estimator:
        return "# No command can give an estimator from Python. Call thetalab.fit with the same arguments."
    usual = composer.files.chosen_by({}).choices
    overrides = overrides_of(config, composer)
    arguments = ["--ignore-params"] if composer.project.has_pipeline else []
    if config.get("data.name") == "file":
        overrides = {"data.path": [_path_from_here(config.get("data.path"), composer)]} | {
            key: value for key, value in overrides.items() if key != "data.path"
        }
    for key, value in overrides.items():
        if key in _FLAGS and value:
            names = [f"{name}={kind}" for name, kind in value.items()] if isinstance(value, dict) else value
            for name in names:
                arguments += [f"{_FLAGS[key]}={name}"] if name.startswith("-") else [_FLAGS[key], name]
        elif (key, value) != ("data", "file") and not (key in GROUPS and value == usual[key]):
            arguments.append(f"{key}={spell(value)}")
    return shlex.join(["thetalab", "run", *arguments])


def params_of(config: ConfigRecord, task: Task | None = None) -> dict[str, str]:
    """Every setting as text, with λ beside an SVM's C. Given the task, `model=auto` is spelled out."""
    settings = {
        f"{section}.{key}": value
        for section, values in config.settings.items()
        for key, value in values.items()
    }
    if task:
        learned = "regression" if config.get("training.ordinal") else task
        settings["model.name"] = resolve_model(settings["model.name"], learned)
    if C := config.get("regularization.C"):
        settings["regularization.strength"] = 1 / C
    return {
        key: spell(value) if isinstance(value, list | dict) else str(value) for key, value in settings.items()
    }


def _path_from_here(path: str | None, composer: Composer) -> str:
    if path is None:  # The table was in memory.
        return "TABLE"
    return path if composer.project.portable(".") == "." else (composer.project.root / path).as_posix()
