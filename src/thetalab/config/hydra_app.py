"""Hydra's own entry point, for what only it can do: `--cfg`, `--info`, its help, and its launchers."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from thetalab.base.errors import UserError
from thetalab.config.composition import Composer
from thetalab.config.overrides import parse_sweep, spell
from thetalab.config.record import Overrides

Launcher = Callable[[Sequence[Callable[[], None]]], None]


def recipe_sweep(composer: Composer, overrides: Overrides) -> dict[str, list[Any]]:
    """What the chosen recipe sweeps over, from its `hydra.sweeper.params`."""
    params = composer.files.chosen_by(overrides).hydra["sweeper"].get("params") or {}
    return parse_sweep([f"{key}={values}" for key, values in params.items()])


def show(composer: Composer, overrides: Overrides, arguments: Sequence[str]) -> None:
    """Let Hydra answer its flags for the config that these overrides give."""

    def refuse(_: DictConfig) -> None:
        raise UserError(f"{' '.join(arguments)} is not supported. Put your files in the project's conf/.")

    choices, settings = composer.settings(overrides)
    # As a file of its own, since names in it need not fit the override grammar.
    ConfigStore.instance().store("settings", OmegaConf.create(settings), group="resolved", package="_global_")
    chosen = [f"{group}={choice}" for group, choice in choices.items()]
    _main(composer, refuse, [*chosen, "+resolved=settings", *arguments])


def launcher(composer: Composer, arguments: Sequence[str]) -> Launcher | None:
    """A function that runs jobs through the launcher that the arguments or conf/ choose, if any is chosen."""
    choices = {**composer.files.chosen_by({}).hydra["runtime"]["choices"]}
    choices |= dict(argument.lstrip("+").split("=", 1) for argument in arguments if "=" in argument)
    if choices["hydra/sweeper"] != "basic":
        raise UserError("Only Hydra's basic sweeper is supported. `thetalab fit` searches adaptively.")
    if choices["hydra/launcher"] == "basic":
        return None

    def launch(jobs: Sequence[Callable[[], None]]) -> None:
        own = [f"+job=range({len(jobs)})", f"hydra.sweep.dir={spell(str(composer.project.state / 'hydra'))}"]
        _main(composer, lambda config: jobs[config.job](), [*own, *arguments, "--multirun"])

    return launch


def _main(composer: Composer, task: Callable[[DictConfig], None], arguments: Sequence[str]) -> None:
    given = sys.argv
    sys.argv = ["thetalab run", composer.files.search_path, *arguments]
    try:
        hydra.main(str(composer.files.folders[0]), "config", version_base="1.3")(task)()
    finally:
        sys.argv = given
