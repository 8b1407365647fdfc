"""Choosing and fitting an encoder for each column, by its kind and its values."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.options import Kind
from thetalab.features.blocks import Encoder
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.encoding import Encoding
from thetalab.features.formulas import resolve_formulas
from thetalab.features.numbers import NumberEncoder
from thetalab.features.numeric_codes import act_as_codes, may_be_codes
from thetalab.features.options import FeatureOptions
from thetalab.features.outliers import Clipping
from thetalab.features.supervision import MOST_ROWS, Supervision, Targets
from thetalab.features.target_encoding import TargetEncoder
from thetalab.resampling import sample

_MOST_DENSE_FLAGS = 100
# Pooling may lose this many categories, or this share of the rows, before effects are learned instead.
_MOST_POOLED, _MOST_POOLED_SHARE = 10, 0.05
# Beside effects, only a large category gets a flag too.
_FEWEST_FLAGGED_ROWS, _LEAST_FLAGGED_SHARE = 20, 0.01


@dataclass
class EncoderChoice:
    """The encoders for some training rows, with a note on whatever was pooled, clipped or left out."""

    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    options: FeatureOptions
    task: Task
    targets: Targets
    sparse: bool
    encoders: list[Encoder] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fit(self, kinds: dict[str, Kind]) -> Encoding:
        """First the encoders that need no target. The others then learn what those leave unexplained."""

        def of_kind(kind: Kind) -> list[str]:
            return [name for name in kinds if kinds[name] == kind]

        formulas = resolve_formulas(self.options.engineered, self.frame)
        if of_kind("numeric") or formulas:
            numbers, self.notes = NumberEncoder.fit(self.frame, of_kind("numeric"), formulas, self._clipping)
            self.encoders.append(numbers)
        for name in of_kind("date"):
            self.encoders.append(dates := DateEncoder.fit(name, self.frame[name], self._clipping))
            self.notes += dates.outliers.notes(self.frame, [name])
        categories = (Categories.count(name, self.frame[name]) for name in of_kind("categorical"))
        many_valued = [each for each in categories if not self._add_flags(*each)]

        self._plain = Encoding([*kinds, *formulas], list(self.encoders))
        self._plain.require_room(len(self.frame))
        guessed = {name: self.formats[name].storage for name in kinds if not self.formats[name].declared}
        self._codes = self._find_codes([name for name in of_kind("numeric") if name in guessed])
        self._add_effects(many_valued)
        named = [*of_kind("identifier"), *(categories.column for categories, _ in many_valued)]
        read = self._add_texts(of_kind("text"), [name for name in named if guessed.get(name) == "text"])

        idle_text = (
            "free text, since features.text is never"
            if self.options.text == "never"
            else "text that did not help in a quick test on the training rows (features.text=always keeps it)"
        )
        useless: dict[Kind, str] = {"identifier": "identifiers", "constant": "constant", "text": idle_text}
        for kind, wording in useless.items():
            if left_out := [name for name in of_kind(kind) if name not in read]:
                self.notes.append(f"Left out as {wording}: {', '.join(left_out)}.")
        if not self.encoders:
            mend = "Change a column's kind with --kind COL=KIND (data.kinds), or drop fewer."
            raise UserError(" ".join(["No column is left to learn from.", *self.notes, mend]))
        used = [name for name in kinds if kinds[name] not in useless or name in read]
        return Encoding([*used, *formulas], self.encoders)

    @cached_property
    def supervision(self) -> Supervision:
        return self._plain.supervision(self.frame, self.targets, self._codes)

    def _clipping(self, numbers: Floats) -> Clipping:
        if self.options.wild_cells == "keep":
            return Clipping.none(numbers.shape[1])
        return Clipping.fit(
            numbers, self.targets.Y if self.task == "regression" else None, self.targets.weights
        )

    def _add_flags(self, categories: Categories, counts: Ints) -> bool:
        """Add a flag for each common category, unless the column is better known by its effects."""
        least = min(self.options.min_count, max(2, len(self.frame) // 20))  # In a small table all are rare.
        common = int((counts[: self.options.max_categories] >= least).sum())
        pooled = counts[common:]
        pools_much = len(pooled) > _MOST_POOLED and pooled.sum() > _MOST_POOLED_SHARE * len(self.frame)
        if self.options.max_categories is None and (pools_much or len(counts) > self.options.effects_above):
            return False
        is_sparse = self.sparse and common > _MOST_DENSE_FLAGS
        self.encoders.append(CategoryEncoder.fit(categories, counts, common, sparse=is_sparse))
        if len(pooled) > 1:
            self.notes.append(
                f"Column {categories.column!r}: its {len(pooled):,} rarest categories, in "
                f"{counted(pooled.sum(), 'row')}, count as one. "
                "See features.min_count and features.max_categories."
            )
        return True

    def _find_codes(self, numbers: list[str]) -> list[str]:
        rows = sample(len(self.frame), MOST_ROWS)
        frame = self.frame.iloc[rows]
        if not (whole := [name for name in numbers if may_be_codes(frame[name].to_numpy())]):
            return []
        supervision = self._plain.supervision(frame, Targets(self.targets.Y[rows]), whole)
        return [name for name in whole if act_as_codes(frame[name].to_numpy(), supervision)]

    def _add_effects(self, columns: list[tuple[Categories, Ints]]) -> None:
        """Numbers that act as codes get a target encoding too, and stay numbers beside it."""
        least = max(_FEWEST_FLAGGED_ROWS, self.options.min_count, _LEAST_FLAGGED_SHARE * len(self.frame))
        flag_counts = {categories.column: int((counts >= least).sum()) for categories, counts in columns}
        encoded = [categories for categories, _ in columns]
        encoded += [Categories.count(name, self.frame[name])[0] for name in self._codes]
        if encoded:
            flags = [flag_counts.get(each.column, 0) for each in encoded]
            self.encoders.append(TargetEncoder.fit(encoded, flags, self.frame, self.supervision))
        self.notes += [
            f"Column {each.column!r} has {len(each.names):,} "
            f"{'categories' if each.column in flag_counts else 'numbers that act as codes'}. "
            "Each counts by its effect on the target, and the fewer its rows, the less."
            for each in encoded
        ]

    def _add_texts(self, texts: list[str], named: list[str]) -> list[str]:
        """Add and return the texts that help, or all if nothing else is left, and names whose parts help."""
        if self.options.text == "never" or not (texts or named):
            return []
        from thetalab.features.text.encoder import TextEncoder
        from thetalab.features.text.relevance import relevance

        used = [
            name
            for name in (*texts, *named)
            if (name in texts and self.options.text == "always")
            or relevance(self.frame[name], self.supervision, stems=name in named).helps
        ]
        used = used if used or self.encoders else texts
        for name in used:
            values, stems = self.frame[name], name in named
            self.encoders.append(TextEncoder.fit(values, self.supervision, sparse=self.sparse, stems=stems))
            self.notes += [f"Column {name!r} is read as text too, since parts of its values tell."] * stems
        return used
