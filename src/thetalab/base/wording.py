"""Numbers and names as they are written for a reader."""

from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """Three decimals for a score near 1, and about four digits for a value in any other unit."""
    size = abs(value)
    if size == 0 or 0.01 <= size < 10:
        return f"{value:.3f}"
    if 999.95 <= size < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.4g}" if 10 <= size < 1000 else f"{value:.3g}"


def percent(share: float) -> str:
    """A small share keeps two digits, and only all or none is written as 100% or 0%."""
    if 0 < share < 0.0995:
        return f"{max(share, 1e-4):.{1 if share >= 0.00995 else 2}%}"
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def listed(names: Sequence[str]) -> str:
    """'a', 'b' and 'c'"""
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(values: Iterable[str], most: int = 8) -> str:
    """A short list of the user's values for a message."""
    shown = [repr(value if len(value) <= 60 else value[:60] + "…") for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
