"""The values that a setting may take. A field states its own, as in `depth: int = whole(6, most=10)`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import field, fields
from functools import partial
from numbers import Integral, Real
from typing import Any

from thetalab.base.errors import UserError, did_you_mean


def require_one_of(key: str, value: object, known: Sequence[object]) -> None:
    if value not in known:
        raise UserError(f"There is no {key} {value!r}. {did_you_mean(str(value), list(map(str, known)))}")


def require_positive(key: str, value: object, most: float = math.inf) -> None:
    _require(key, value, lambda number: 0 < number <= most, "a number above 0", most)


def _require_not_negative(key: str, value: object, most: float = math.inf) -> None:
    _require(key, value, lambda number: 0 <= number <= most, "a number that is 0 or more", most)


def _require_whole(key: str, value: object, least: int = 1, most: float = math.inf) -> None:
    kind = f"a whole number that is {least} or more"
    _require(key, value, lambda number: isinstance(value, Integral) and least <= number <= most, kind, most)


def _require_layers(key: str, hidden: Sequence[int]) -> None:
    if not hidden:
        raise UserError(f"{key} needs at least one layer, such as [64]. For none, use model=auto.")
    for units in hidden:
        _require_whole(f"Each of {key}", units)


def _require(key: str, value: Any, allows: Callable[[float], bool], kind: str, most: float) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and allows(value)):
        limit = f" and at most {most}" if most < math.inf else ""
        raise UserError(f"{key} must be {kind}{limit}, not {value!r}.")


def _as_field(require: Any) -> Callable[..., Any]:
    return lambda default, **limits: field(default=default, metadata={"check": partial(require, **limits)})


one_of, positive, not_negative, whole, layer_sizes = map(
    _as_field, (require_one_of, require_positive, _require_not_negative, _require_whole, _require_layers)
)


def check_keys(section: str, spec: Any) -> None:
    """Raise for the first key whose value is not allowed. A default, such as None, always is."""
    for key in fields(spec):
        if "check" in key.metadata and (value := getattr(spec, key.name)) is not key.default:
            key.metadata["check"](f"{section}.{key.name}", value)
