"""The text of a date or a time as numbers. ONNX can split and join texts, and little else."""

import numpy as np

from thetalab.data.columns.formats import ColumnFormat
from thetalab.export.onnx.builder import BOOL, DOUBLE, INT, STRING, Builder

_YEAR_FIRST, _YEAR_LAST = r"\d{4}[-/.]\d\d?[-/.]\d\d?", r"\d\d?[-/.]\d\d?[-/.]\d{4}"
_COMPACT = r"\d{8}(\.0)?"
_CLOCK, _OFFSET = r"\d\d?:[0-5]\d(:[0-5]\d(\.\d+)?)?Z?", r"([-+]\d\d(:?\d\d)?)?"
# Where the year, the month and the day stand, in a date that ends with its year.
_ORDERS = {"dmy": [2, 1, 0], "mdy": [2, 0, 1]}


def read_moment(builder: Builder, text: str, format: ColumnFormat, missing: str) -> tuple[str, str]:
    """As `Program.moment`. A date is in ISO's order, or in that of the training table."""
    node, order = builder.node, _ORDERS.get(format.date_order or "")

    def joined(*parts: str | np.ndarray) -> str:
        return node("StringConcat", joined(*parts[:-1]) if len(parts) > 2 else parts[0], parts[-1])

    def pieces(text: str, mark: str, count: int) -> str:
        """The first few between the marks, of which the last may be empty."""
        split = node("StringSplit", joined(text, np.array(mark * count)), delimiter=mark)
        return node("Reshape", node("Slice", split, [0], [count], [2]), [-1, count])

    def replaced(text: str, old: str, new: str, count: int) -> str:
        own = [node("Gather", pieces(text, old, count + 1), [at], axis=1) for at in range(count + 1)]
        return joined(*(part for piece in own for part in (piece, np.array(new))))

    def matches(text: str, pattern: str) -> str:
        return node("RegexFullMatch", text, type=BOOL, pattern=pattern)

    def with_dashes(text: str) -> str:
        digits = node("Where", matches(text, _COMPACT), text, np.array("0"), type=STRING)
        number = builder.cast(builder.cast(digits, DOUBLE), INT)
        parts = builder.cast(node("Mod", node("Div", number, [10_000, 100, 1]), [10_000, 100, 100]), STRING)
        year, month, day = (node("Gather", parts, [at], axis=1) for at in range(3))
        return joined(year, np.array("-"), month, np.array("-"), day)

    if format.storage == "time":
        text = joined(np.array("1970-01-01 "), text)
    for month, day in ((r"\d{4}[-/]\d\d", "-01"), (r"\d{6}", "01")):
        text = node("Where", matches(text, month), joined(text, np.array(day)), text, type=STRING)
    text = node("Where", matches(text, _COMPACT), with_dashes(text), text, type=STRING)
    dates = f"{_YEAR_FIRST}|{_YEAR_LAST}" if order else _YEAR_FIRST
    is_valid = matches(text, f"({dates})([T ]{_CLOCK}{_OFFSET * format.local_clock})?")
    is_read = node("And", is_valid, node("Not", missing))
    text = node("Where", is_read, text, np.array("1970-01-01"), type=STRING)

    halves = pieces(replaced(text, "T", " ", 1), " ", 2)
    date, clock = (node("Gather", halves, [at], axis=1) for at in (0, 1))
    for mark in "/.":
        date = replaced(date, mark, "-", 2)
    for mark in "Z+-":  # A time is the one on the clock, whatever its zone.
        clock = pieces(clock, mark, 1)
    days = builder.cast(pieces(date, "-", 3), DOUBLE)
    if order:
        reordered = node("Gather", days, order, axis=1)
        days = node("Where", matches(text, r"\d{4}.*"), days, reordered, type=DOUBLE)
    times = builder.cast(joined(np.array("0"), pieces(clock, ":", 3)), DOUBLE)
    return node("Concat", days, times, axis=1), is_read
