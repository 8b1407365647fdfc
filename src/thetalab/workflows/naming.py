"""Names for runs, files and registered models that a person can read."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from thetalab.config.commands import flatten, overrides_of
from thetalab.config.composition import Composer
from thetalab.config.overrides import Overrides, section_of, spell
from thetalab.config.schema import Config
from thetalab.data.target import Target
from thetalab.trial.result import Outcome, Result

_LONGEST = 120


def data_name(config: Config) -> str:
    return Path(config.data.path).name.partition(".")[0] if config.data.path else config.data.name


def run_name(outcome: Outcome, composer: Composer) -> str:
    """The data, the model, and whatever else departs from the defaults."""
    config = outcome.config
    usual, _ = composer.settings({})
    unusual = {
        key: value
        for key, value in overrides_of(config, composer).items()
        if key != "model" and section_of(key) not in ("data", "evaluation") and usual.get(key) != value
    }
    model = outcome.model_name if isinstance(outcome, Result) else config.model.name
    words = [data_name(config), "linear model" if model == "auto" else model, describe(unusual)]
    return textwrap.shorten(" ".join(words), _LONGEST, placeholder=" …")


def child_name(outcome: Outcome, composer: Composer, varied: Sequence[str]) -> str:
    """What sets a trial apart within its sweep, since MLflow's lists and legends show few letters."""
    settings = flatten(outcome.config)
    if varied and settings.keys() >= set(varied):
        return describe({key: settings[key] for key in varied}).removeprefix("model=")[:_LONGEST]
    return run_name(outcome, composer).removeprefix(data_name(outcome.config)).strip()


def describe(settings: Overrides) -> str:
    """Settings without their groups' names, and with numbers cut to four digits."""
    short = [key.rpartition(".")[2] for key in settings]
    names = [name if short.count(name) == 1 else key for name, key in zip(short, settings, strict=True)]
    values = (float(f"{value:.4g}") if isinstance(value, float) else value for value in settings.values())
    return " ".join(f"{name}={spell(value)}" for name, value in zip(names, values, strict=True))


def describe_task(target: Target) -> str:
    match target.task:
        case "regression":
            return "regression"
        case "binary":
            return f"binary classification, with {target.labels[0]!r} as the positive class"
        case "multiclass":
            return f"classification into {len(target.classes)} classes"
        case "multilabel":
            return f"multi-label classification with {len(target.labels)} labels"


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"\W+", "-", plain).strip("-")[:_LONGEST] or "table"
