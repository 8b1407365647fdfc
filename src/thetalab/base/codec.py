"""Records as plain values and back: the one codec behind every file that thetalab stores.

A record is a dataclass or a named tuple that is marked `@stored`, and is kept as its class's name and its
fields. Only marked classes can be rebuilt, so reading a file runs no code that the file chooses.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from thetalab.base.arrays import State
from thetalab.base.errors import UserError

T = TypeVar("T", bound=type)


class _Kind(NamedTuple):
    fields_of: Callable[[Any], State]
    build: Callable[..., Any]


_kinds: dict[str, _Kind] = {}
_names: dict[type, str] = {}
_homes: dict[str, str] = {}


def stored(kind: T) -> T:
    """Mark a record. Files hold its name and its fields' names, so changing those takes a migration."""
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else kind._fields  # type: ignore[attr-defined]
    stored_as(kind, lambda record: {name: getattr(record, name) for name in names}, kind)
    return kind


def stored_as(kind: type, fields_of: Callable[[Any], State], build: Callable[..., Any]) -> None:
    """Let a library's class be stored, as the keywords from which `build` makes it again."""
    _kinds[kind.__name__], _names[kind] = _Kind(fields_of, build), kind.__name__


def stored_in(module: str, name: str) -> None:
    """Say where a record is defined whose module is too slow to import for files that do not hold it."""
    _homes[name] = module


def encode(value: Any) -> Any:
    """The value as JSON's own types and arrays."""
    if name := _names.get(type(value)):
        return {"$record": name, **encode(_kinds[name].fields_of(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return [encode(item) for item in value]
    return {"$tuple": [encode(item) for item in value]} if type(value) is tuple else value


def decode(value: Any) -> Any:
    match value:
        case list():
            return [decode(item) for item in value]
        case {"$tuple": items}:
            return tuple(decode(items))
        case {"$dict": pairs}:
            return dict(decode(pairs))
        case {"$record": name, **own}:
            return _kind(name).build(**decode(own))
        case dict():
            return {key: decode(item) for key, item in value.items()}
    return value


def _kind(name: str) -> _Kind:
    if name in _homes:
        import_module(_homes[name])
    if name not in _kinds:
        raise UserError(f"This thetalab knows no {name!r}. A newer one may have saved it.")
    return _kinds[name]
