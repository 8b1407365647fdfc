"""Numbers as people write them: 1,234.5, 1.234,5, (12), $5, 12 %, 3 kg."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.arrays import Floats
from thetalab.data.cells import Column, matches
from thetalab.data.options import DecimalMark

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|Rs\.?)"
_UNIT = re.compile(
    rf"[-+(]?\s*({CURRENCY})?\s*[-+(]?[\d.,'’ ]*\d\.?\s*([%‰°]\w?|{CURRENCY}|[^\W\d_][^\d()]{{0,9}})?\)?"
)
_TYPOGRAPHY = str.maketrans("０１２３４５６７８９．，－＋−–’\xa0\u202f\u2009", "0123456789.,-+--'   ")


def plain_text(texts: Column) -> Column:
    """The texts with typographic digits, signs and spaces made plain."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is not False:
        return texts
    return pa.array([text.translate(_TYPOGRAPHY) for text in texts.to_pylist()], pa.string())


def commonest_unit(texts: Column) -> str:
    """The sign or word that most of the numbers carry, if most carry one."""
    found = (_UNIT.fullmatch(text) for text in texts[:200].to_pylist())
    units = Counter(match[1] or match[2] or "" for match in found if match)
    return units.most_common(1)[0][0] if units else ""


def parse_numbers(texts: Column, decimal: DecimalMark, unit: str = "") -> Floats:
    """The value of each text, or NaN where it is no number with this decimal mark."""
    if unit:
        texts = pc.replace_substring_regex(texts, rf"^([-+(]?)\s*\Q{unit}\E\s*|\s*\Q{unit}\E(\)?)$", r"\1\2")
    for ending, negative in ((")", r"^\((.*)\)$"), ("-", r"^(.*)-$")):
        if pc.any(pc.ends_with(texts, ending)).as_py():
            texts = pc.replace_substring_regex(texts, negative, r"-\1")
    groups = " '" + ("," if decimal == "." else ".")
    # Groups of two are Indian lakhs and crores.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    if decimal == ",":
        whole = whole.rpartition("|")[0]
    valid = matches(texts, rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")
    digits = texts.filter(pa.array(valid))
    for mark in groups:
        digits = pc.replace_substring(digits, mark, "")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return values
