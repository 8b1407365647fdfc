"""Names for runs, files and registered models that a person can read."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from thetalab.config.commands import overrides_of
from thetalab.config.composition import Composer
from thetalab.config.overrides import section_of, spell
from thetalab.config.record import Overrides
from thetalab.training import Outcome, Result

_LONGEST = 120
_NOT_IN_A_NAME = (
    "model",
    "model.members",
    "model.class",
    "model.fingerprint",
    "model.raw_frame",
    "training.bagging",
)
_SHARED_IN_FIT = (
    "features.drop",
    "model.seed",
    "split",
    "split.column",
    "split.group",
    "split.seed",
    "training.monotone",
)
# MLflow's list of runs has room for some 14 letters of a trial's name.
_SHORT_MODELS = {
    "boosted_trees": "trees",
    "feature_machine": "machine",
    "kernel_ridge": "kernel",
    "svm_gaussian": "svm",
    "tabular_network": "net",
}
# Without their group's name, these would mean nothing.
_SHORT_KEYS = {
    "features.generated": "generated_features",
    "features.keep_raw": "keep_raw_features",
    "scaling.soften": "soften_outliers",
}


def blend_shares(result: Result) -> dict[str, float]:
    """The total weight of each model in a blend, the heaviest first."""
    totals: dict[str, float] = defaultdict(float)
    for member in result.members:
        totals[member.model_name] += member.weight
    return {name: totals[name] for name in sorted(totals, key=lambda name: -totals[name]) if totals[name]}


def _model_label(outcome: Outcome) -> str:
    """The model, as in `logistic` or `blend of boosted_trees and logistic`."""
    if not isinstance(outcome, Result):
        return "linear model" if (name := outcome.config.get("model.name")) == "auto" else str(name)
    *others, last = blend_shares(outcome) or [outcome.model_name]
    return f"blend of {', '.join(others)}{' and ' * bool(others)}{last}" if outcome.members else last


def run_name(outcome: Outcome, composer: Composer) -> str:
    """The data, the model, and whatever else departs from the defaults."""
    words = [outcome.config.data_name, _model_label(outcome), describe(_unusual(outcome, composer))]
    return textwrap.shorten(" ".join(words), _LONGEST, placeholder=" …")


def child_name(outcome: Outcome, composer: Composer, varied: Sequence[str]) -> str:
    """What sets a trial apart within its sweep. MLflow shows few letters, so what differs comes first."""
    settings = outcome.config.flat()
    if varied and settings.keys() >= set(varied):
        numbers = [_short_key(key) for key in varied if "." in key]
        values = ", ".join(_short(settings[key]) if "." in key else str(settings[key]) for key in varied)
        return f"{values} ({', '.join(numbers)})"[:_LONGEST] if numbers else values[:_LONGEST]
    # The trials of `fit` differ in their model and, within a model, most often in λ.
    unusual = {key: value for key, value in _unusual(outcome, composer).items() if key not in _SHARED_IN_FIT}
    # Linear models are dense in a search, but for the one that has a weight for each word.
    dense = unusual.pop("features.sparse", True) is False or outcome.config.get("model.name") != "auto"
    strength = unusual.pop("regularization.strength", None)
    choices = [str(unusual.pop(key)) for key in list(unusual) if "." not in key] + ["sparse"] * (not dense)
    model, penalty = _model_label(outcome), "" if strength is None else f"λ={_short(strength)}"
    words = [
        model if outcome.config.is_estimator else _SHORT_MODELS.get(model, model),
        penalty,
        *choices,
        describe(unusual),
    ]
    return " ".join(filter(None, words))[:_LONGEST]


def describe(settings: Overrides) -> str:
    """Settings without their groups' names, and with numbers cut to four digits."""
    short = list(map(_short_key, settings))
    names = [name if short.count(name) == 1 else key for name, key in zip(short, settings, strict=True)]
    return " ".join(f"{name}={_short(value)}" for name, value in zip(names, settings.values(), strict=True))


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"\W+", "-", plain).strip("-")[:_LONGEST] or "table"


def _unusual(outcome: Outcome, composer: Composer) -> Overrides:
    usual = composer.files.chosen_by({}).choices
    return {
        key: value
        for key, value in overrides_of(outcome.config, composer).items()
        if key not in _NOT_IN_A_NAME
        and section_of(key) not in ("data", "evaluation")
        and usual.get(key) != value
    }


def _short_key(key: str) -> str:
    return _SHORT_KEYS.get(key, key.rpartition(".")[2])


def _short(value: object) -> str:
    return spell(float(f"{value:.4g}") if isinstance(value, float) else value)
