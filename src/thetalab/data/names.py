"""Column names: how they match, and what they say about a column."""

import re
import unicodedata
from collections.abc import Iterable

from thetalab.base.errors import UserError, did_you_mean


def tidy(text: str) -> str:
    """Text with composed accents and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_name(wanted: str, names: Iterable[str], role: str, noun: str = "column") -> str:
    """The one of `names` that is `wanted`, case and spaces aside. `role` says what asked for it."""
    names = list(names)
    found = [wanted] if wanted in names else [name for name in names if name_key(name) == name_key(wanted)]
    if len(found) != 1:
        raise UserError(f"There is no {noun} {wanted!r} for {role}. {did_you_mean(wanted, names)}")
    return found[0]


def words(name: str) -> list[str]:
    """The lower-case words of a name, be it spaced, snake_case or camelCase."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def numbered(count: int) -> list[str]:
    return [f"column_{number}" for number in range(1, count + 1)]
