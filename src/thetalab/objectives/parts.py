"""Finding a loss, penalty or optimizer by its file's name, so that a new one needs no registering."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from types import ModuleType

from thetalab.base.errors import UserError, did_you_mean


@cache
def find_part(kind: str, package: str, name: str, marker: str) -> ModuleType:
    """The module `package.name`, if it defines `marker`. `kind` is what an error calls it."""
    if name.isidentifier() and find_spec(f"{package}.{name}"):
        module = import_module(f"{package}.{name}")
        if hasattr(module, marker):
            return module
    raise UserError(f"There is no {kind} {name!r}. {did_you_mean(name, part_names(package, marker))}")


def part_names(package: str, marker: str) -> list[str]:
    names = (module.name for module in iter_modules(import_module(package).__path__))
    return [name for name in names if hasattr(import_module(f"{package}.{name}"), marker)]
