"""Choosing and fitting an encoder for each column, by its kind and its values."""

from dataclasses import dataclass, field

import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.wording import counted
from thetalab.data.options import Kind
from thetalab.features.blocks import Encoder
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.encoding import Encoding
from thetalab.features.formulas import resolve_formulas
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import FeatureOptions, Formula
from thetalab.features.outliers import Clipping
from thetalab.features.supervision import Supervision
from thetalab.features.target_encoding import TargetEncoder

_MOST_DENSE_FLAGS = 100
# Pooling may lose this many categories, or this share of the rows, before effects are learned instead.
_MOST_POOLED, _MOST_POOLED_SHARE = 10, 0.05
# Beside effects, only a large category gets a flag too.
_FEWEST_FLAGGED_ROWS, _LEAST_FLAGGED_SHARE = 20, 0.01


@dataclass
class EncoderChoice:
    """The encoders for some training rows, with a note on whatever was pooled, clipped or left out."""

    frame: pd.DataFrame
    options: FeatureOptions
    task: Task
    Y: Floats
    groups: Ints | None
    weights: Floats | None
    sparse: bool
    encoders: list[Encoder] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    supervision: Supervision | None = None

    def fit(self, kinds: dict[str, Kind]) -> Encoding:
        """First the encoders that need no target. The others then learn what those leave unexplained."""
        storage = {name: dtype.kind for name, dtype in self.frame.dtypes.items()}
        formulas = resolve_formulas(self.options.engineered, self.frame)
        columns = [*kinds, *formulas]
        self._add_numbers([name for name in kinds if storage[name] == "f"], formulas)
        for name in (name for name in kinds if storage[name] == "M"):
            self.encoders.append(dates := DateEncoder.fit(name, self.frame[name], self._clipping))
            self.notes += dates.outliers.notes(self.frame, [name])

        texts = [name for name in kinds if kinds[name] == "text"]
        categorical = [name for name in kinds if storage[name] == "O" and name not in texts]
        many_valued = []
        for categories, counts in (Categories.count(name, self.frame[name]) for name in categorical):
            if self._needs_effects(counts):
                many_valued.append((categories, counts))
            else:
                self._add_flags(categories, counts)

        unhelpful = []
        if many_valued or texts:
            self.supervision = Encoding(columns, self.encoders).supervision(self.frame, self.Y, self.groups)
            self._add_effects(many_valued, self.supervision)
            unhelpful = self._add_texts(texts, self.supervision)
        return Encoding([name for name in columns if name not in unhelpful], self.encoders)

    def _clipping(self, numbers: Floats) -> Clipping:
        if self.options.wild_cells == "keep":
            return Clipping.none(numbers.shape[1])
        return Clipping.fit(numbers, self.Y if self.task == "regression" else None, self.weights)

    def _add_numbers(self, columns: list[str], formulas: dict[str, Formula]) -> None:
        if columns or formulas:
            encoder, notes = NumberEncoder.fit(self.frame, columns, formulas, self._clipping)
            self.encoders.append(encoder)
            self.notes += notes

    def _count_common(self, counts: Ints) -> int:
        """How many categories, commonest first, get a flag of their own."""
        least = min(self.options.min_count, max(2, len(self.frame) // 20))  # In a small table all are rare.
        return int((counts[: self.options.max_categories] >= least).sum())

    def _needs_effects(self, counts: Ints) -> bool:
        """Never where the user has said how many categories to keep."""
        if self.options.max_categories is not None:
            return False
        pooled = counts[self._count_common(counts) :]
        pools_much = len(pooled) > _MOST_POOLED and pooled.sum() > _MOST_POOLED_SHARE * len(self.frame)
        return bool(pools_much or len(counts) > self.options.effects_above)

    def _add_flags(self, categories: Categories, counts: Ints) -> None:
        common = self._count_common(counts)
        is_sparse = self.sparse and common > _MOST_DENSE_FLAGS
        self.encoders.append(CategoryEncoder.fit(categories, counts, common, sparse=is_sparse))
        if len(pooled := counts[common:]) > 1:
            self.notes.append(
                f"Column {categories.column!r}: its {len(pooled):,} rarest categories, in "
                f"{counted(pooled.sum(), 'row')}, count as one. "
                "See features.min_count and features.max_categories."
            )

    def _add_effects(self, columns: list[tuple[Categories, Ints]], supervision: Supervision) -> None:
        if not columns:
            return
        least = max(_FEWEST_FLAGGED_ROWS, self.options.min_count, _LEAST_FLAGGED_SHARE * len(self.frame))
        flag_counts = [int((counts >= least).sum()) for _, counts in columns]
        encoder = TargetEncoder.fit([column for column, _ in columns], flag_counts, self.frame, supervision)
        self.encoders.append(encoder)
        self.notes += [
            f"Column {categories.column!r} has {len(counts):,} categories. Each counts by its effect on the "
            "target, and the fewer its rows, the less."
            for categories, counts in columns
        ]

    def _add_texts(self, columns: list[str], supervision: Supervision) -> list[str]:
        """Add those that help, or all if there is nothing else, and return the others."""
        if not columns:
            return []
        from thetalab.features.text.encoder import TextEncoder
        from thetalab.features.text.relevance import helps

        used = columns
        if self.options.text == "auto" and (self.encoders or len(columns) > 1):
            helpful = [name for name in columns if helps(self.frame[name], supervision)]
            used = helpful if helpful or self.encoders else columns
        self.encoders += [TextEncoder.fit(name, self.frame, supervision, sparse=self.sparse) for name in used]
        if unhelpful := [name for name in columns if name not in used]:
            self.notes.append(
                "Left out as text that did not help in a quick test on the training rows: "
                f"{', '.join(unhelpful)}. features.text=always uses it anyway."
            )
        return unhelpful
