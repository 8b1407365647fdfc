"""From a `model` section with a `_target_` to the estimator that it names, and from an estimator to one."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

from hydra.utils import instantiate

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.config.overrides import literal
from thetalab.config.record import FINGERPRINT, IN_PYTHON, TARGET, Overrides
from thetalab.external.inspection import libraries_digest, names_columns, stored_unfitted, unfitted_copy
from thetalab.external.model import blaming

_OUR_KEYS = ("name", "seed", "raw_frame", "class", FINGERPRINT)


def build_estimator(name: str, definition: State) -> Any:
    """Hydra builds it, with any estimators inside. A key such as `last__C` sets one of theirs."""
    inner = {key: value for key, value in definition.items() if "__" in key}
    own = {key: value for key, value in definition.items() if key not in inner}
    with blaming(name, f"cannot be made of {definition[TARGET]}"):
        try:
            made = instantiate(literal(_with_numbered_keys({"own": own, "inner": inner})), _convert_="all")
        except Exception as error:  # Hydra's wrapping speaks of its own keys, and hides what went wrong.
            while error.__cause__ and type(error).__module__.startswith("hydra"):
                error = error.__cause__  # type: ignore[assignment]
            raise error from None
        return unfitted_copy(name, made["own"]).set_params(**made["inner"])


def _with_numbered_keys(value: Any) -> Any:
    """JSON has made text of the classes in a `class_weight`."""
    if isinstance(value, dict):
        return {
            int(key) if str(key).isdecimal() else key: _with_numbered_keys(item)
            for key, item in value.items()
        }
    return list(map(_with_numbered_keys, value)) if isinstance(value, list) else value


def settings_of(name: str, estimator: Any, raw_frame: bool) -> Overrides:
    """What stands for an estimator that was given in Python. Nothing is ever imported by these."""
    archive, kind = stored_unfitted(name, estimator), type(estimator)
    usual = {key: each.default for key, each in signature(kind).parameters.items()}
    changed = {
        key: value
        for key, value in estimator.get_params(deep=False).items()
        if type(value) in (bool, int, float, str) and value == value and value != usual.get(key)
    }
    settings = {key: value for key, value in changed.items() if key not in _OUR_KEYS} | {
        "class": f"{kind.__module__}.{kind.__name__}",
        "raw_frame": raw_frame or names_columns(estimator),
        FINGERPRINT: digest(archive.digest, libraries_digest(archive)),
    }
    return {"model": IN_PYTHON + name} | {f"model.{key}": value for key, value in settings.items()}


def require_no_new_class(overrides: Overrides, in_files: State) -> None:
    """Overrides may have come from a store that others write to, so only the files in conf/ name classes."""
    known = set(_classes("model", in_files))
    for key, value in overrides.items():
        if key.startswith("model.") and key not in ("model.members", "model.estimators"):
            for place, named in set(_classes(key, value)) - known:
                raise UserError(
                    f"{place} cannot be set to {named}, since only a file in conf/model/ may name a class to "
                    "import. Write it there."
                )


def _classes(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if TARGET in key.split("."):
        yield key, str(value)
    elif isinstance(value, dict | list | tuple):
        for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _classes(f"{key}.{inner}", item)
