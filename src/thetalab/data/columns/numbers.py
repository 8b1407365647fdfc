"""Numbers as people write them: 1,234.5, 1.234,5, (12), $5, 12 %, 3 kg."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Floats, Mask
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.raw_column import RawColumn, Typed
from thetalab.data.files.cells import Column, Distinct, as_mask, matches, plain_text, text_of, typed_numbers
from thetalab.data.options import DecimalMark, option

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|AUD|CAD|INR|JPY|CNY|SEK|NOK|DKK|(?:Rs|kr)\.?)"
_SUFFIX = rf"[%‰°]\w?|{CURRENCY}|[^\W\d_][^\d()]{{0,9}}"
_WITH_UNIT = re.compile(rf"[-+(]?\s*({CURRENCY})?\s*[-+(]?[\d.,' ]*\d\.?\s*({_SUFFIX})?\)?")
_LEADING_ZERO = r"0\d\d+"  # two digits are a month or an hour
_DURATION = r"\d+(:[0-5]\d){1,2}(\.\d+)?"
# Statistical offices flag a number as provisional or estimated with a star, a footnote or small letters.
_FLAG = r"(\d) ?(\*+|[†‡]|\[\w{1,3}\]|\([a-z]{1,2}\)| [bdepu]{1,3}| [cfnrsz])$"
_SAMPLE = 200
_FEW_LEVELS = 12


def read_plain_numbers(column: RawColumn) -> Typed | None:
    """The quick way, for the usual column that Arrow can cast and that has only one reading."""
    cells = column.content
    if (column.storage is None and pa.types.is_boolean(cells.type)) or (column.known and column.known.unit):
        return None
    is_text = not re.fullmatch(r"u?int\d+|double|bool", str(cells.type))
    if is_text and column.settled and column.settled.decimal == ",":
        return None
    if is_text:
        sample = text_of(cells[:_SAMPLE])
        if not (matches(sample, r"[-+.\deE]+") | column.are_missing(sample)).all():
            return None
        cells = text_of(cells)
        cells = pc.if_else(column.are_missing(cells), None, cells)
    try:
        values = column.blanked(np.asarray(cells.cast(pa.float64(), safe=False)))
    except pa.ArrowInvalid:
        return None
    if is_text and not column.settled and pc.any(pc.match_substring(cells, ".")).as_py():
        if matches(sample, r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})|\D*").all():
            return None  # the points may set thousands apart
    elif is_text and column.storage is None and matches(cells, _LEADING_ZERO).any():
        return None
    return _as_numbers(column, values, "." if (np.abs(values - np.trunc(values)) > 0).any() else None)


def _as_numbers(column: RawColumn, values: Floats, decimal: DecimalMark | None, **written: Any) -> Typed:
    is_flag = bool(((values == 0) | (values == 1) | np.isnan(values)).all())
    return Typed(values, ColumnFormat("number", column.declared, decimal, flag=is_flag, **written))


def read_numbers(column: RawColumn, distinct: Distinct) -> Typed | None:
    """The column as numbers, or None if it is free to be something else and is."""
    texts = plain_text(distinct.texts)
    if column.storage is None and matches(texts, _LEADING_ZERO).any() and matches(texts, r"\d+").all():
        return None  # a code, such as a postcode
    if durations := _read_durations(column, distinct, texts):
        return durations
    if column.known and column.known.flag:
        for words, digit in (("true|yes", "1"), ("false|no", "0")):
            texts = pc.replace_substring_regex(texts, f"(?i)^({words})$", digit)
    unit, decimal, values = _with_unit(column, distinct, texts)
    if column.storage is None and _is_scale(distinct, values):
        return None
    written = texts
    if np.isnan(values).any() and (texts := _without_annotations(column, written)) is not written:
        unit, decimal, values = _with_unit(column, distinct, texts)
    unread = np.isnan(values)
    if column.storage is None and unread.any() and not _are_strays(distinct, values, unread):
        return None
    column.refuse_unread(distinct, unread, "number")
    if (annotated := as_mask(pc.not_equal(texts, written)) & ~unread).any():
        sides = annotated * (1.0 * matches(written, r">[^=].*|.*\+") - matches(written, r"<[^=].*"))
        # A bounded number lies half of its last digit beyond the bound.
        for at in np.flatnonzero(sides).tolist():
            decimals = re.sub(r"\D", "", texts[at].as_py().partition(decimal or ".")[2])
            values[at] += sides[at] / 2 / 10 ** len(decimals)
        at, cells = int(annotated.argmax()), int(distinct.counts[annotated].sum())
        read = f"{distinct.texts[at].as_py()!r} as {values[at]:.10g}"
        column.note_count("read ", cells, "cell", f" with a flag or a bound as numbers, such as {read}.")
    grouped = decimal is not None and bool(matches(texts, r".*,.*" if decimal == "." else r".*\..*").any())
    by_row = column.blanked(distinct.spread(values, np.nan))
    return _as_numbers(column, by_row, decimal, grouped=grouped, unit=unit, annotated=bool(annotated.any()))


def _is_scale(distinct: Distinct, values: Floats) -> bool:
    """Whether a few whole numbers stand beside words that recur or are open-ended, as U or 3+ do."""
    unread = np.isnan(values)
    if not unread.any() or (~unread).sum() > _FEW_LEVELS or (values[~unread] % 1).any():
        return False
    words, rows = distinct.texts.filter(unread), distinct.counts[unread].sum()
    open_ended = matches(words, r"(?i)\d+ ?(\+|-?(or )?more|plus)|(more|[<>≤≥]=?) ?\d*").all()
    return bool(open_ended or rows >= min(3, distinct.counts.sum() / 2))


def _are_strays(distinct: Distinct, values: Floats, unread: Mask) -> bool:
    """Whether the `unread` texts are slips among amounts, and not most of a column of codes."""
    words, numbers = distinct.texts.filter(unread), values[~unread]
    if len(words) <= 2 and len(numbers):
        return bool(distinct.counts[unread].sum() <= distinct.counts.sum() / 2 or len(numbers) > _FEW_LEVELS)
    if unread.all() or matches(words, r"([A-Z][A-Z\d/. -]*|[a-z]{1,2})\d\w*|\d+[A-Z]{1,2}").mean() > 0.5:
        return False
    return bool(len(words) < len(numbers) * (1 if (numbers % 1).any() else 0.25))


def _with_unit(
    column: RawColumn, distinct: Distinct, texts: Column
) -> tuple[str, DecimalMark | None, Floats]:
    unit = column.settled.unit if column.settled else commonest_unit(texts)
    if column.known and (column.known.unit or not re.fullmatch(CURRENCY, unit)):
        unit = column.known.unit
    decimal, values = _by_decimal_mark(column, distinct, texts, unit)
    if unit and not column.known and not re.fullmatch(CURRENCY, unit):
        # Beside 5K or 12%, a bare number may be on another scale.
        values[~as_mask(pc.match_substring(texts, unit)) & (values != 0)] = np.nan
    elif unit == "%" and column.cells.from_file and (small := matches(texts, r"-?0?[.,]\d*[1-9]\d*")).any():
        # A workbook holds 12% as 0.12, which would be a hundred times too small.
        mend = "Write the % sign in each cell, or save the workbook as CSV."
        raise column.error(distinct, small, f"where the training table had percentages. {mend}")
    return unit, decimal, values


def _without_annotations(column: RawColumn, texts: Column) -> Column:
    """The texts without flags and bounds, unless nearly all have one: then it is a unit or part of a code."""
    known, bare = column.known, pc.replace_substring_regex(texts, r"(\d)\*$", r"\1")
    if known and known.declared and not known.annotated:  # In this model's training the others were missing.
        return bare
    if not (known and known.unit.isalpha()):
        bare = pc.replace_substring_regex(bare, _FLAG, r"\1")
    bare = pc.replace_substring_regex(bare, r"^[<>≤≥]=? ?(.*\d.*)|^(\d+) ?\+$", r"\1\2")
    return bare if known or 0 < as_mask(pc.not_equal(bare, texts)).mean() <= 0.9 else texts


def _read_durations(column: RawColumn, distinct: Distinct, texts: Column) -> Typed | None:
    """45:10 is no time of day, so it and those beside it are counted in their last unit."""
    if column.known and column.known.unit != ":":
        return None
    if not column.known:
        is_no_clock = column.declared or matches(texts, r"(2[5-9]|[3-9]\d|\d{3,}):.*").any()
        if not is_no_clock or matches(texts, _DURATION).sum() <= len(texts) / 2:
            return None
    valid, values = matches(texts, rf"{_DURATION}|\d+(\.\d+)?"), np.full(len(texts), np.nan)
    column.refuse_unread(distinct, ~valid, "duration")
    parts = (text.split(":") for text in texts.filter(valid).to_pylist())
    values[valid] = [np.polyval(list(map(float, digits)), 60) for digits in parts]
    by_row = column.blanked(distinct.spread(values, np.nan))
    return Typed(by_row, ColumnFormat("number", column.declared, unit=":"))


def commonest_unit(texts: Column) -> str:
    """The sign or word that most of the numbers carry, if most carry one."""
    found = (_WITH_UNIT.fullmatch(text) for text in texts[:_SAMPLE].to_pylist())
    units = Counter(match[1] or match[2] or "" for match in found if match)
    return units.most_common(1)[0][0] if units else ""


def parse_numbers(texts: Column, decimal: DecimalMark, unit: str = "") -> Floats:
    """The value of each text, or NaN where it is no number with this decimal mark."""
    if unit:
        texts = pc.replace_substring_regex(texts, rf"^([-+(]?)\s*\Q{unit}\E\s*|\s*\Q{unit}\E(\)?)$", r"\1\2")
        texts = pc.replace_substring_regex(texts, "^-$", "0")  # the accounting format's zero
    for ending, negative in ((")", r"^\((.*)\)$"), ("-", r"^(.*)-$")):
        if pc.any(pc.ends_with(texts, ending)).as_py():
            texts = pc.replace_substring_regex(texts, negative, r"-\1")
    groups = " '" + ("," if decimal == "." else ".")
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+{lakhs}"
    valid = matches(texts, rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")
    digits = texts.filter(valid)
    for mark in groups:
        digits = pc.replace_substring(digits, mark, "")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return values


def _by_decimal_mark(
    column: RawColumn, distinct: Distinct, texts: Column, unit: str
) -> tuple[DecimalMark | None, Floats]:
    """The decimal mark that reads the most cells, and the values with it."""
    point = parse_numbers(texts, ".", unit)
    if column.settled and column.settled.decimal != ",":
        return ".", point
    if not (column.settled or matches(texts, r".*[.,]\d.*").any()):
        return None, point
    comma = np.where(distinct.among(typed_numbers(column.content)), point, parse_numbers(texts, ",", unit))
    if column.settled:
        return ",", comma
    counts = distinct.counts
    by_point, by_comma = counts[~np.isnan(point)].sum(), counts[~np.isnan(comma)].sum()
    differing = np.abs(point - comma) > 0
    decimal: DecimalMark = "." if by_point >= by_comma else ","
    if by_point == by_comma >= counts.sum() / 2 and differing.any():
        # 955 beside 1.360 speaks for thousands, whatever the other columns do.
        bare, marked = np.abs(point[point == comma]), np.minimum(np.abs(point), np.abs(comma))[differing]
        like_thousands = len(bare) >= 3 and np.median(bare) >= 100 > np.median(marked)
        decimal = _settle_decimal(column, distinct, differing, bool(like_thousands))
    return decimal, point if decimal == "." else comma


def _settle_decimal(column: RawColumn, distinct: Distinct, unsure: Mask, like_thousands: bool) -> DecimalMark:
    """Decide whether the mark in 1,234 or 1.234 begins the decimals or sets the thousands apart."""
    if column.options.decimal:
        return column.options.decimal
    mark: DecimalMark = "," if "," in distinct.texts[unsure.argmax()].as_py() else "."
    known, is_usual = column.known, mark == "." and column.cells.separator != ";"
    trained = known.decimal if known and (known.decimal == mark or known.grouped) else None
    likely = column.habit("decimal") or trained or (mark if is_usual else None)
    if likely and (likely == trained or not (like_thousands and likely == mark)):
        return likely
    doubt = f"where {mark!r} may be the decimal mark or may set thousands apart."
    raise column.error(distinct, unsure, f"{doubt} Name the decimal mark with {option('decimal')}.")
