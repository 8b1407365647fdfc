"""Overrides: what `params.yaml` and the command line change about the defaults in conf/.

They are a flat mapping. A group's name maps to its chosen file (`model`), and a dotted key to a value
(`model.hidden`). Values are taken literally, so file and column names never meet Hydra's grammar.
"""

import io
import math
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.files import write_text
from thetalab.config.record import Overrides

GROUPS = ("data", "split", "features", "scaling", "model", "optimizer", "regularization")
CHOICES = (*GROUPS, "experiment")
MOST_TRIALS = 10_000


def section_of(key: str) -> str:
    return key.partition(".")[0]


def read_yaml(path: Path) -> Any:
    # YAML 1.2, as DVC reads it: `1e-3` is a number and `no` is a word.
    try:
        return YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise UserError(f"{path.name} is not valid YAML: {error}") from None


def read_params(path: Path) -> Overrides:
    params = read_yaml(path) or {}
    if not isinstance(params, dict) or not isinstance(params.get("overrides") or {}, dict):
        raise UserError(f"{path.name} and its `overrides` must be mappings, as in `model: auto`.")
    values = params.pop("overrides", None) or {}
    for group, choice in params.items():
        if group not in GROUPS:
            known = did_you_mean(str(group), [*GROUPS, "overrides"])
            raise UserError(f"{path.name} has no key {group!r}. {known}")
        if not isinstance(choice, str):
            raise UserError(f"In {path.name}, `{group}` names a file of conf/{group}/. Use `overrides`.")
    # `dvc exp run -S ++overrides.model.hidden=…` nests the key, and that newer word comes last.
    for key, value in sorted(values.items(), key=lambda item: "." not in str(item[0])):
        nested = isinstance(value, dict) and "." not in str(key)
        params |= {f"{key}.{inner}": item for inner, item in value.items()} if nested else {str(key): value}
    return params


def write_params(path: Path, overrides: Overrides) -> None:
    """Make the file say `overrides`, and keep its comments."""
    yaml, before, after = YAML(), path.read_text(encoding="utf-8"), io.StringIO()
    yaml.width = 1000
    params = yaml.load(before) or {}
    values = {key: value for key, value in overrides.items() if key not in GROUPS}
    params.update({group: overrides[group] for group in GROUPS})
    kept = params["overrides"] = params.get("overrides") or {}
    for stale in kept.keys() - values.keys():
        del kept[stale]
    kept.update({key: value for key, value in values.items() if kept.get(key, ...) != value})
    yaml.dump(params, after)
    # ruamel hangs a comment on the value before it, and drops the two together.
    orphans = [comment for comment in re.findall(r"(?<!\S)#.*\n?", before) if comment not in after.getvalue()]
    write_text(path, after.getvalue() + "".join(orphans))


def parse_sweep(arguments: Sequence[str]) -> dict[str, list[Any]]:
    """Each key with the values that it takes, by Hydra's grammar: `a,b`, `range(1,5)`, `[64,32]`."""
    parser = OverridesParser.create()
    try:
        parsed = [parser.parse_override(argument) for argument in arguments]
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise UserError(
            f"Cannot read the override {getattr(error, 'override', '')!r}: {cause}. Write KEY=VALUE, and "
            "give file and column names by --data, --target and --drop."
        ) from None
    return {override.key_or_group: _values(override) for override in parsed}


def grid(sweep: dict[str, list[Any]]) -> list[Overrides]:
    count = math.prod(map(len, sweep.values()))
    if not 0 < count <= MOST_TRIALS:
        raise UserError(f"This sweep has {count:,} trials. It may have from 1 to {MOST_TRIALS:,}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def _values(override: Override) -> list[Any]:
    if override.is_delete() or override.is_interval_sweep() or override.value_type.name.startswith("GLOB"):  # type: ignore[union-attr]
        raise UserError(f"{override.input_line}: give a value, a list such as a,b or a range(start,stop).")
    if not override.is_sweep_override():
        return [override.value()]
    values = zip(override.sweep_iterator(), range(MOST_TRIALS + 1), strict=False)
    return [_unquoted(value) for value, _ in values]


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def literal(value: Any) -> Any:
    """Escaped, so that OmegaConf does not take a column named `${x}` for an interpolation."""
    match value:
        case str():
            return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
        case list() | tuple():
            return [literal(item) for item in value]
        case dict():
            return {key: literal(item) for key, item in value.items()}
    return value


def spell(value: Any) -> str:
    """A value as Hydra's grammar reads it back."""
    match value:
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case list():
            return f"[{','.join(map(spell, value))}]"
        case dict():
            return f"{{{','.join(f'{key}:{spell(item)}' for key, item in value.items())}}}"
        case str() if not re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z_][\w./-]*", value, re.I | re.A):
            return QuotedString(value, Quote.single).with_quotes()
        case float():
            return repr(value).removesuffix(".0")
        case _:
            return str(value)
