"""Deciding what a column is, and so whether a model can learn from it."""

import re
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.names import words
from thetalab.data.options import Kind
from thetalab.resampling import sample

_ID_WORDS = {"id", "uuid", "guid"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "key", "code", "#"}
_ID_NAMES = re.compile(
    r"index|idx|instant|row|obs|record|serial|sno|unnamed \d+|level 0|row ?(names?|num(ber)?|index)"
    r"|(user|customer|client|patient|order|item|product|row|record|passenger|employee|member|case)id"
)
_CONTACT_NAMES = re.compile(r"(\w+ )?(zip( ?code)?|post(al)? ?code|plz)|(tele)?phone( ?(no|number))?")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_NUMBER = re.compile(r"(?<!\S)#?\d+(?!\S)")
_NEARLY_ALL = 0.95
_FEWEST_TO_JUDGE = 5
_MANY_VALUES = 20


def kind_of(name: str, values: "pd.Series[Any]", format: ColumnFormat) -> Kind:
    """The kind that these rows show, in whatever order they come."""
    if format.declared:
        return format.declared
    if format.storage == "number":
        return _kind_of_numbers(words(name), values.to_numpy(dtype=float))
    if format.storage == "text":
        return _kind_of_text(words(name), values.astype("category"))
    return "date" if values.min() < values.max() else "constant"


def names_a_contact(name: str) -> bool:
    """Postal codes and phone numbers are no amounts."""
    return bool(_CONTACT_NAMES.fullmatch(" ".join(words(name))))


def _kind_of_numbers(name: list[str], numbers: Floats) -> Kind:
    missing = np.isnan(numbers)
    if missing.all() or numbers.min() == numbers.max():  # One value beside missing ones is no constant.
        return "constant"
    # It takes a name to say that whole numbers label the rows: years are consecutive too.
    may_be_numbering = _names_an_id(name) or _NUMBERING_WORDS.intersection(name[-1:])
    return "identifier" if may_be_numbering and _is_numbering(name, numbers[~missing]) else "numeric"


def _is_numbering(name: list[str], numbers: Floats) -> bool:
    share_distinct = len(np.unique(numbers)) / len(numbers)
    if len(numbers) < _FEWEST_TO_JUDGE or share_distinct < 0.5 or (numbers % 1 != 0).any():
        return False
    if share_distinct < _NEARLY_ALL:
        return _names_an_id(name) and len(numbers) > 2 * _MANY_VALUES
    # A Reynolds number is an amount. An invoice number runs on, or is long and of one length.
    is_serial = np.ptp(numbers) < 10 * len(numbers) or 10_000 <= numbers.min() > numbers.max() / 10
    return _names_an_id(name) or bool(is_serial)


def _kind_of_text(name: list[str], values: "pd.Series[Any]") -> Kind:
    codes = values.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0])
    present, counts = counts.sum(), counts[counts > 0]
    if len(counts) == 0 or counts[0] == len(values):
        return "constant"
    length = words_per_value(values)
    if length >= 5:
        is_categorical = len(counts) <= _FEWEST_TO_JUDGE or counts[counts >= 3].sum() >= 0.9 * present
    else:
        needed = 0.25 if length <= 3 and not _names_an_id(name) else 0.5
        recur = counts[counts >= 3].sum() >= needed * present or (length <= 3 and present >= 2 * len(counts))
        is_categorical = len(counts) <= _MANY_VALUES or recur
    if is_categorical and (present < _FEWEST_TO_JUDGE or len(counts) < _NEARLY_ALL * present):
        return "categorical"
    return "text" if length >= 2 and not _names_an_id(name) else "identifier"


def words_per_value(values: "pd.Series[Any]") -> float:
    """The mean words in a column's different values, numbers aside. Without spaces, two signs make one."""
    used = np.flatnonzero(np.bincount(values.cat.codes.to_numpy(dtype=int) + 1)[1:])
    texts = values.cat.categories[used[sample(len(used), 500)]].astype(str).tolist()
    lengths = [max(len(_NUMBER.sub("", text).split()), len(_UNSPACED.findall(text)) / 2) for text in texts]
    return sum(lengths) / max(len(lengths), 1)


def _names_an_id(name: list[str]) -> bool:
    return bool(_ID_WORDS.intersection(name) or _ID_NAMES.fullmatch(" ".join(name)))
