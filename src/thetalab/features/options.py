"""The `features` and `scaling` settings, as plain values."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from thetalab.base.codec import stored
from thetalab.base.errors import UserError


@stored
@dataclass(frozen=True)
class Formula:
    """An engineered column: one operation on numeric columns."""

    op: Literal["product", "ratio", "power", "sqrt", "log"]
    of: tuple[str, ...]
    exponent: float | None = None

    def __post_init__(self) -> None:
        fewest, most = {"product": (2, len(self.of)), "ratio": (2, 2)}.get(self.op, (1, 1))
        if not fewest <= len(self.of) <= most:
            wanted = {"product": "two or more columns", "ratio": "two columns"}.get(self.op, "one column")
            raise UserError(f"`{self.op}` takes {wanted} in `of`, not {len(self.of)}.")
        if (self.exponent is None) == (self.op == "power"):
            raise UserError("`power` needs an `exponent`, and no other operation takes one.")


@dataclass(frozen=True)
class FeatureOptions:
    name: Literal["plain", "polynomial", "piecewise"] = "plain"
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    engineered: dict[str, Formula] = field(default_factory=dict)
    min_count: int = 5
    max_categories: int | None = None
    effects_above: int = 100
    text: Literal["auto", "always", "never"] = "auto"
    sparse: bool = True
    wild_cells: Literal["gap", "keep"] = "gap"
    generated: int = 0
    """The most features that a search adds: arithmetic on two numbers, and target encodings."""
    missing_ends: bool = False
    """Whether a number with missing values also comes with those as its lowest, and as its highest."""
    degree: int = 2
    interactions: bool = True
    knots: int = 16
    keep_raw: bool = False

    ONLY_FOR: ClassVar = {
        **dict.fromkeys(["degree", "interactions"], ("polynomial",)),
        **dict.fromkeys(["knots", "keep_raw"], ("piecewise",)),
    }

    def __post_init__(self) -> None:
        lowest = {"min_count": 1, "max_categories": 1, "effects_above": 2, "degree": 1, "knots": 2}
        lowest |= {"generated": 0}
        for key, least in lowest.items():
            if (value := getattr(self, key)) is not None and value < least:
                raise UserError(f"features.{key} must be at least {least}, not {value}.")


@dataclass(frozen=True)
class ScalingOptions:
    name: Literal["zscore", "mean", "max", "robust", "none"] = "zscore"
    ddof: Literal[0, 1] = 0
    soften: bool = False

    ONLY_FOR: ClassVar = {"ddof": ("zscore",), "soften": ("zscore",)}
