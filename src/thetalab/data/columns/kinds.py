"""Deciding what a column is, and so whether a model can learn from it."""

import re
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.names import words
from thetalab.data.options import Kind

_ID_WORDS = {"id", "uuid", "guid"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "key", "code", "#"}
_ID_NAMES = re.compile(
    r"index|idx|instant|row|obs|record|serial|sno|unnamed \d+|level 0|row ?(names?|num(ber)?|index)"
    r"|(user|customer|client|patient|order|item|product|row|record|passenger|employee|member|case)id"
)
_CONTACT_NAMES = re.compile(r"(\w+ )?(zip( ?code)?|post(al)? ?code|plz)|(tele)?phone( ?(no|number))?")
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
    share_distinct = distinct / len(present) if len(present) >= _FEWEST_TO_JUDGE else 0.0
    if format.storage == "number":
        return "identifier" if _is_numbering(words(name), present.to_numpy(), share_distinct) else "numeric"
    return _kind_of_text(words(name), present, share_distinct)


def names_a_contact(name: str) -> bool:
    """Postal codes and phone numbers are no amounts."""
    return bool(_CONTACT_NAMES.fullmatch(" ".join(words(name))))


def are_codes(name: str, numbers: Floats) -> bool:
    """Whether these are whole numbers that come again and again under a name such as store_id."""
    if words(name)[-1:] not in (["id"], ["code"]):
        return False
    numbers = numbers[~np.isnan(numbers)]
    return 2 < len(np.unique(numbers)) < len(numbers) / 2 and not (numbers % 1).any()


def _is_numbering(name: list[str], numbers: Floats, share_distinct: float) -> bool:
    """Whether whole numbers label the rows. It takes a name to say so: years are consecutive too."""
    if share_distinct < 0.5 or (numbers % 1 != 0).any():
        return False
    if share_distinct < _NEARLY_ALL:
        return _names_an_id(name) and len(numbers) > 2 * _MANY_VALUES
    # A Reynolds number is an amount. An invoice number runs on, or is long and of one length.
    is_serial = np.ptp(numbers) < 10 * len(numbers) or 10_000 <= numbers.min() > numbers.max() / 10
    return _names_an_id(name) or (bool(_NUMBERING_WORDS.intersection(name[-1:])) and bool(is_serial))


def _kind_of_text(name: list[str], present: "pd.Series[Any]", share_distinct: float) -> Kind:
    counts = present.value_counts()
    counts = counts[counts > 0]
    sample = counts.index.sort_values()[:: len(counts) // 500 + 1]
    words_each = np.mean([len(str(text).split()) for text in sample])
    # Pooling leaves nothing of a column whose values hardly come again.
    share_repeated = counts[counts >= 3].sum() / len(present)
    if words_each >= 5:
        is_categorical = len(counts) <= _FEWEST_TO_JUDGE or share_repeated >= 0.9
    else:
        is_short = words_each <= 3 and not _names_an_id(name)
        is_categorical = len(counts) <= _MANY_VALUES or share_repeated >= (0.25 if is_short else 0.5)
    if is_categorical and share_distinct < _NEARLY_ALL:
        return "categorical"
    return "text" if words_each >= 2 and not _names_an_id(name) else "identifier"


def _names_an_id(name: list[str]) -> bool:
    return bool(_ID_WORDS.intersection(name) or _ID_NAMES.fullmatch(" ".join(name)))
