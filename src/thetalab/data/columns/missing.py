"""The marks that stand for a missing value."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Floats, Mask
from thetalab.data.files.cells import Column, as_mask

USUAL_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"inf", "-inf", "Inf", "-Inf"}
    | {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among numbers or dates these mean nothing else, in any letter case. Among words they are categories.
MARKS_AMONG_VALUES = frozenset(
    {mark.lower() for mark in USUAL_MARKS}
    | {"none", "nil", "missing", "-", "--", "---", "–", "—", ".", "..", "...", ":", "(null)", "(blank)"}
    | {"infinity", "-infinity", "+infinity", "+inf", "∞", "-∞", "0000-00-00", "0000-00-00 00:00:00"}
)


@dataclass(frozen=True)
class MissingMarks:
    """The usual marks, with those that the user added or took away."""

    missing: tuple[str, ...]
    not_missing: tuple[str, ...]

    @property
    def sentinels(self) -> list[float]:
        """The declared marks that are numbers, which match by value: -200 is also -200,0."""
        marks = [mark.strip().replace(",", ".") for mark in self.missing]
        return [float(mark) for mark in marks if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", mark)]

    def blanked(self, values: Floats) -> Floats:
        return np.where(np.isinf(values) | np.isin(values, self.sentinels), np.nan, values)

    def among_words(self, texts: Column) -> Mask:
        declared = {mark.strip() for mark in self.missing} | {str(value) for value in self.sentinels}
        return self._among(texts, USUAL_MARKS | declared)

    def among_values(self, texts: Column) -> Mask:
        unflagged = pc.replace_substring_regex(pc.utf8_lower(texts), "^: ?[a-z]{1,2}$", ":")
        return self._among(unflagged, MARKS_AMONG_VALUES)

    def _among(self, texts: Column, marks: frozenset[str]) -> Mask:
        return as_mask(pc.is_in(texts, pa.array(marks - set(self.not_missing), pa.string())))
