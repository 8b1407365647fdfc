"""Numbers and names as they are written for a reader."""

from collections.abc import Sequence


def number(value: float) -> str:
    """Three decimals for a score near 1, and about four digits for a value in any other unit."""
    size = abs(value)
    if size == 0 or 0.01 <= size < 10:
        return f"{value:.3f}"
    if 999.95 <= size < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.4g}" if 10 <= size < 1000 else f"{value:.3g}"


def listed(names: Sequence[str]) -> str:
    """'a', 'b' and 'c'"""
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last
