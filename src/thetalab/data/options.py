"""What a user can say about a table and its split. Only the standard library is imported here."""

import codecs
from dataclasses import dataclass, field, fields
from typing import ClassVar, Literal, get_args

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean

Kind = Literal["numeric", "categorical", "date", "identifier", "text", "constant"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
Source = Literal["breast_cancer", "digits", "diabetes", "wine", "iris", "spam", "file"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def option(key: str, value: object = "") -> str:
    """A read option as messages name it: the flag, then the key."""
    flag = "--kind" if key == "kinds" else f"--{key.replace('_', '-')}"
    return f"{flag} {value}".rstrip() + f" (data.{key})"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is None is worked out from the file."""

    encoding: str = "utf-8"
    separator: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    skip_footer: int | None = None
    pad_rows: bool = False
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keep_case: bool = False
    kinds: dict[str, Kind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, ValueError):
            raise UserError(
                f"{option('encoding')} cannot be {self.encoding!r}. Usual ones are utf-8, cp1252 and utf-16."
            ) from None
        if self.separator is not None and len(SEPARATOR_NAMES.get(self.separator, self.separator)) != 1:
            raise UserError(f"{option('separator')} is one character, or the word tab or space.")
        for key in ("skip_rows", "header_rows", "skip_footer"):
            if (getattr(self, key) or 0) < 0:
                raise UserError(f"{option(key)} cannot be negative.")
        for kind in self.kinds.values():
            if kind not in KINDS:
                raise UserError(f"{option('kinds')} has no kind {kind!r}. {did_you_mean(kind, KINDS)}")


@dataclass(frozen=True)
class DataOptions(ReadOptions):
    """Which table, and what to predict in it."""

    name: Source = "breast_cancer"
    path: str | None = None
    target: tuple[str, ...] = ()
    task: Task | None = None
    positive: str | None = None
    weight: str | None = None
    exposure: str | None = None

    ONLY_FOR: ClassVar = {
        key: ("file",)
        for key in ("path", "target", "weight", "exposure", *(each.name for each in fields(ReadOptions)))
        if key != "kinds"
    }


@dataclass(frozen=True)
class SplitOptions:
    """How rows are shared out among training, validation and test."""

    name: Literal["random", "group", "time", "given"] = "random"
    seed: int = 0
    val: float = 0.2
    test: float = 0.2
    column: str | None = None
    group: str | None = None
    val_path: str | None = None
    test_path: str | None = None

    ONLY_FOR: ClassVar = {
        "seed": ("random", "group", "given"),
        "test": ("random", "group", "time"),
        "column": ("group", "time", "given"),
        "group": ("time",),
        "val_path": ("given",),
        "test_path": ("given",),
    }

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise UserError("split.seed cannot be negative.")
        if not (self.val > 0 and self.test >= 0 and self.val + self.test < 1):
            raise UserError(
                f"split.val ({self.val}) and split.test ({self.test}) are shares of the rows: "
                "val above 0, test 0 or more, and together below 1."
            )
