"""Choosing the separator and the quote mark with which the csv module cuts a file most evenly.

Sniffers take the decimal commas of a semicolon file for separators, and are misled by titles and footers.
"""

import csv
import re
from collections import Counter

from thetalab.data.options import SEPARATOR_NAMES

# Ties go to the earlier, so the comma comes after those that stand between decimal commas.
_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\t"
_LEAST_EVENNESS = 0.3
_SINGLE_QUOTED_CELL = re.compile(r"(^|[,;\t|]) *'[^'\n]*' *([,;\t|]|$)", re.MULTILINE)
_ALIGNED_NUMBERS = r"\d\.?  +[-+\d]"
_ALIGNED_OR_NUMBER = r"\S  +\S|(^|\s)[-+]?\.?\d[-+\d.,eE]*(\s|$)"


def find_dialect(sample: list[str], told: str | None) -> tuple[str, str]:
    """The separator and the quote mark. A space stands for any run of spaces and tabs."""
    lines = [line for line in sample if line.strip() and not line.startswith("# ")]
    text = "".join(lines)
    quote = "'" if '"' not in text and _SINGLE_QUOTED_CELL.search(text) else '"'
    if told:
        return SEPARATOR_NAMES.get(told, told), quote
    excel_hint = re.match(r"sep=(.)", text)
    return (excel_hint[1] if excel_hint else _separator(lines, quote)), quote


def single_spaced(line: str) -> str:
    return " ".join(line.split()) + "\n"


def _separator(lines: list[str], quote: str) -> str:
    def evenness(separator: str) -> float:
        """The share of rows that the separator cuts into equally many cells."""
        spaced = map(single_spaced, lines) if separator == " " else lines
        rows = list(csv.reader(spaced, delimiter=separator, quotechar=quote, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0) / max(len(rows), 1)

    def is_spaced(pattern: str) -> bool:
        return evenness(" ") > 0.5 and sum(bool(re.search(pattern, line)) for line in lines) >= len(lines) / 2

    best = max(_SEPARATORS, key=evenness)
    if evenness(best) < _LEAST_EVENNESS or (best == "," and _has_only_decimal_commas(lines)):
        # Spaces also occur inside cells, so they separate only in aligned text or beside numbers.
        one_name_over_numbers = len(lines) > 1 and len(lines[0].split()) == 1 and lines[1][0].isdigit()
        return " " if is_spaced(_ALIGNED_OR_NUMBER) and not one_name_over_numbers else _ONE_COLUMN
    if best == "\t" and (evenness(" ") == 1 > evenness(best) or is_spaced(_ALIGNED_NUMBERS)):
        return " "  # aligned text often has a tab or two among its spaces
    return best


def _has_only_decimal_commas(lines: list[str]) -> bool:
    """Whether the lines are like '1,5 2,5', or like '1,5' under a single name."""
    if not all(re.fullmatch(r"[^,]*|[-+]?\d+,\d+", word) for line in lines for word in line.split()):
        return False
    return len(lines[-1].split()) > 1 or "," not in lines[0]
