"""Users' text as lines of a picture, whose font only the reader's browser knows."""

import re
from unicodedata import east_asian_width

FONT_SIZE, LINE_HEIGHT = 12, 15
_MOST_LINES = 4
# In ems, for one of the widest fonts that a system may have.
_WIDTHS = {**dict.fromkeys("ijlft.,:;'|!() ", 0.4), **dict.fromkeys("mwMW%@…—", 1.0), "−": 0.85}


def width_of(text: str) -> float:
    return FONT_SIZE * sum(map(_ems, text))


def wrapped(text: str, room: float) -> list[str]:
    """Lines of at most this width, without the control characters that XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    lines, room = [""], max(room, 2 * FONT_SIZE)
    for word in re.findall(r"[^ _]*[ _]?", text):
        for piece in [word] if width_of(word.rstrip()) <= room else word:
            if lines[-1] and width_of(lines[-1] + piece.rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    lines = [line.strip() for line in lines if line.strip()]
    # Long names often differ only at their ends, so the middle goes.
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 2], "…", lines[-1]]


def _ems(character: str) -> float:
    if east_asian_width(character) in "WF":
        return 1.05
    return _WIDTHS.get(character, 0.78 if character.isupper() or not character.isascii() else 0.64)
