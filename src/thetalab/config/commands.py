"""From a Config back to the overrides, and the command, that give it."""

import shlex

from thetalab.config.composition import Composer
from thetalab.config.overrides import GROUPS, Overrides, spell
from thetalab.config.schema import Config

# These may hold names that Hydra's grammar cannot, so they go by flags.
_FLAGS = {"data.path": "--data", "data.target": "--target", "data.kinds": "--kind"}


def flatten(config: Config) -> Overrides:
    """Every choice and every setting."""
    values = {
        f"{section}.{key}": value
        for section, settings in config.settings.items()
        for key, value in settings.items()
        if key != "name"
    }
    return config.choices | values


def overrides_of(config: Config, composer: Composer) -> Overrides:
    """Every choice, and the settings that differ from those of the chosen files."""
    return config.choices | _differences(config, composer, config.choices)


def vary(config: Config, changes: Overrides, composer: Composer) -> Config:
    return composer.compose(composer.lay(overrides_of(config, composer), changes))


def run_command(config: Config, composer: Composer) -> str:
    """The shortest `thetalab run` that gives this config in this project."""
    usual, _ = composer.settings({group: composer.params.get(group) for group in GROUPS})
    choices = {group: choice for group, choice in config.choices.items() if choice != usual[group]}
    arguments: list[str] = []
    overrides = choices | _differences(config, composer, composer.on_params(choices))
    for key, value in overrides.items():
        if key in _FLAGS and value:
            names = (
                [f"{column}={kind}" for column, kind in value.items()] if isinstance(value, dict) else value
            )
            if key == "data.path":
                names = [(composer.project.root / value).as_posix() if _away_from_root(composer) else value]
            for name in names:
                arguments += [f"{_FLAGS[key]}={name}"] if name.startswith("-") else [_FLAGS[key], name]
        elif (key, value) != ("data", "file"):
            arguments.append(f"{key}={spell(value)}")
    return shlex.join(["thetalab", "run", *arguments])


def _away_from_root(composer: Composer) -> bool:
    return composer.project.portable(".") != "."


def _differences(config: Config, composer: Composer, start: Overrides) -> Overrides:
    _, defaults = composer.settings(start)
    return {
        key: value
        for key, value in flatten(config).items()
        if key not in GROUPS and value != defaults[key.partition(".")[0]].get(key.partition(".")[2])
    }
