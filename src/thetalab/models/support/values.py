"""Checks of a single setting's value. Each raises with the setting's name and what it may be."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

from thetalab.base.errors import UserError, did_you_mean


def _as_number(value: object) -> float:
    """NaN for what is no number, so that it fails every comparison."""
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan


def require_positive(key: str, value: object) -> None:
    if not 0 < _as_number(value) < math.inf:
        raise UserError(f"{key} must be a number above 0, not {value!r}.")


def require_not_negative(key: str, value: object) -> None:
    if not 0 <= _as_number(value) < math.inf:
        raise UserError(f"{key} must be a number that is 0 or more, not {value!r}.")


def require_share(key: str, value: object, most: float = 1) -> None:
    if not 0 <= _as_number(value) <= most:
        raise UserError(f"{key} must be a number from 0 to {most}, not {value!r}.")


def require_whole(key: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and _as_number(value) >= least):
        raise UserError(f"{key} must be a whole number that is {least} or more, not {value!r}.")


def require_one_of(key: str, value: object, known: Sequence[str]) -> None:
    if value not in known:
        raise UserError(f"There is no {key} {value!r}. {did_you_mean(str(value), known)}")


def require_layers(hidden: Sequence[int]) -> None:
    if not hidden:
        raise UserError("model.hidden needs at least one layer, such as [64]. For none, use model=auto.")
    for units in hidden:
        require_whole("Each of model.hidden", units)
