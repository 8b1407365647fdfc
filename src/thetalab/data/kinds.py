"""Deciding what a column is, and so whether a model can learn from it."""

import re
from typing import Any

import numpy as np
import pandas as pd

from thetalab.data.formats import ColumnFormat
from thetalab.data.names import words
from thetalab.data.options import Kind

__all__ = ["Kind", "kind_of"]

_ID_WORDS = {"id", "uuid", "guid"}
_ID_LAST_WORDS = {"no", "nr", "num", "number", "key", "code", "#"}
_ID_NAMES = re.compile(
    r"index|idx|instant|row|obs|record|serial|sno|unnamed \d+|level 0|row ?(names?|num(ber)?|index)"
    r"|(user|customer|client|patient|order|item|product|row|record|passenger|employee|member|case)id"
)
_NEARLY_ALL = 0.95
_FEWEST_TO_JUDGE = 5
_MANY_VALUES = 20


def kind_of(name: str, values: "pd.Series[Any]", format: ColumnFormat) -> Kind:
    """The kind that these rows show, in whatever order they come."""
    if format.declared:
        return format.declared
    present = values.dropna()
    distinct = present.nunique()
    if distinct == 0 or (distinct == 1 and len(present) == len(values)):
        return "constant"
    if format.storage in ("date", "time"):
        return "date" if distinct > 1 else "constant"
    unique = len(present) >= _FEWEST_TO_JUDGE and distinct >= _NEARLY_ALL * len(present)
    if format.storage == "number":
        is_identifier = unique and _names_an_identifier(name) and np.all(present.to_numpy() % 1 == 0)
        return "identifier" if is_identifier else "numeric"
    return _kind_of_text(name, present, unique)


def _kind_of_text(name: str, present: "pd.Series[Any]", unique: bool) -> Kind:
    counts = present.value_counts()
    counts = counts[counts > 0]
    # Pooling leaves nothing of a column whose values hardly come again.
    repeated_share = counts[counts >= 3].sum() / len(present)
    if not unique and (len(counts) <= _MANY_VALUES or repeated_share >= 0.5):
        return "categorical"
    sample = [str(text) for text in counts.index.sort_values()[:: len(counts) // 500 + 1]]
    words_each = np.mean([len(text.split()) for text in sample])
    if not unique and words_each <= 3 and repeated_share >= 0.25 and not _names_an_identifier(name):
        return "categorical"
    return "text" if words_each >= 2 and not _names_an_identifier(name) else "identifier"


def _names_an_identifier(name: str) -> bool:
    parts = words(name)
    if not parts:
        return False
    return bool(_ID_WORDS & set(parts) or parts[-1] in _ID_LAST_WORDS or _ID_NAMES.fullmatch(" ".join(parts)))
