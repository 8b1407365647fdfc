"""The separator and the quote mark of a text file."""

import csv
import re
from collections import Counter

_SEPARATORS = "\t;|,"  # A tie goes to the earlier one, so that 1,5;2,5 is two numbers.
_WORD_OR_DECIMAL = re.compile(r"[^,]+|-?\d+,\d+")
_ALIGNED_OR_NUMBER = r"\S  +\S|(^|\s)[-+]?\.?\d[-+\d.,eE]*(\s|$)"


def find_dialect(sample: list[str]) -> tuple[str, str, bool]:
    """The separator, the quote mark, and whether a quote in a cell follows a backslash.

    As a separator, one space or two stand for any run of at least so many, or a tab.
    """
    lines = [line.rstrip("\n") for line in sample if line.strip() and not line.startswith("# ")] or [""]
    # Empty lines set titles and footnotes apart, so a long run of lines between them is the table.
    table = max("".join(sample).split("\n\n"), key=lambda run: run.count("\n")).split("\n")
    voters = table if len(table) > len(lines) / 2 else lines
    is_single = not _share(lines, '"') and _share(lines, r"(^|[,;\t| ])'[^']*'($|[,;\t| ])") > 0.1
    quote = "'" if is_single and all(line.count("'") % 2 == 0 for line in lines) else '"'
    agreement = {separator: _agreement(voters, separator, quote) for separator in _SEPARATORS}
    separator = max(agreement, key=agreement.__getitem__)
    if separator == "\t" or agreement[separator] <= 0.3 or _are_decimals(lines):
        separator = _white_space(lines)
    return (separator, quote, bool(_share(lines, r'\\"[^,;\t|"]|\\""($|[,;\t|])')))


def _agreement(lines: list[str], separator: str, quote: str) -> float:
    """The share of rows that this separator splits into the commonest number of cells, past one."""
    widths = Counter(map(len, filter(None, csv.reader(lines, delimiter=separator, quotechar=quote))))
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)


def _are_decimals(lines: list[str]) -> bool:
    """Whether the only commas are those of '1,5 2,5', or of '1,5' under a single name."""
    words = (word for line in lines for word in line.split())
    in_numbers = all(map(_WORD_OR_DECIMAL.fullmatch, words)) and not _share(lines, "[;|]")
    return in_numbers and (len(lines[-1].split()) > 1 or "," not in lines[0])


def _white_space(lines: list[str]) -> str:
    """A tab, which also serves a single column, or the spaces of aligned text."""
    words = [len(line.split()) for line in lines]
    if _share(lines, "\t") >= 0.5:
        uneven_tabs = len(set(words)) == 1 < len({line.count("\t") for line in lines})
        is_aligned = uneven_tabs or _share(lines, r"\d\.?  +[-+\d]") >= 0.5
    else:
        one_name_over_amounts = len(lines) > 1 and words[0] == 1 and lines[1][0].isdigit()
        spaced = min(_share(lines, r"\S +\S"), _share(lines, _ALIGNED_OR_NUMBER))
        is_aligned = spaced >= 0.5 and not one_name_over_amounts
    # Unquoted names or cells may hold single spaces, if wider ones stand between them all.
    cells = {len(re.split(r"\s\s+", line.strip())) for line in lines}
    hold_spaces = (len(set(words[1:])) > 1 or words[0] > words[-1]) and len(cells) == 1 < min(cells)
    return ("  " if hold_spaces else " ") if is_aligned else "\t"


def _share(lines: list[str], pattern: str) -> float:
    return sum(bool(re.search(pattern, line)) for line in lines) / len(lines)
