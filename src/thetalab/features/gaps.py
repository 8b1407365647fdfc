"""Gaps in numbers and dates: the training median stands in, and a flag says so."""

from thetalab.base.wording import counted
from thetalab.features.blocks import Feature


def gap_flag(column: str) -> Feature:
    return Feature(f"{column} is missing", (column,))


def unseen_gaps_note(column: str, gaps: int) -> str:
    return f"Column {column!r} has {counted(gaps, 'gap')}, and training had none. The median stands in."
