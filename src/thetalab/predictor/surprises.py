"""Sentences on what new rows hold that training never saw, each said once for all members."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Mask
from thetalab.base.notes import Note, ValueCounts, counting
from thetalab.base.wording import counted
from thetalab.data.columns.values import as_numbers, date_text, value_text
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import UNSEEN, Categories, CategoryEncoder
from thetalab.features.numbers import NumberEncoder, numbers_in
from thetalab.features.outliers import Clipping
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.target_encoding import TargetEncoder
from thetalab.predictor.profile import ColumnProfile, Profile

if TYPE_CHECKING:
    from thetalab.features.text.encoder import TextEncoder

# Dates move on, so they get ten years more.
_DAYS_OF_GRACE = 3653
# A column has shrunk if it has this many different values, whose mean is this many times smaller.
_LEAST_VALUES, _LEAST_SHRINKAGE = 10, 10


@dataclass(frozen=True)
class _Found:
    """What some new rows hold in a column of numbers or dates. That of a table's chunks adds up."""

    present: int
    low: int
    """The values that lie under the lowest bin of training."""
    total: float
    different: frozenset[float]
    """Enough of them to tell whether there are many."""
    far: ValueCounts

    def __add__(self, later: "_Found") -> "_Found":
        different = (
            self.different if len(self.different) >= _LEAST_VALUES else self.different | later.different
        )
        present, low = self.present + later.present, self.low + later.low
        return _Found(present, low, self.total + later.total, different, self.far + later.far)


@dataclass
class _Quantity:
    """What training saw of a column of numbers or dates. NaN stands for what is not known."""

    name: str
    is_date: bool
    had_missing: bool = False
    low: float = np.nan
    high: float = np.nan
    has_outliers: bool = False
    outliers: list[float] = field(default_factory=list)
    """Some that recur, among them the nearest and the farthest on each side."""
    mean: float = np.nan
    lowest_bin: float = np.nan
    """The value that only a twentieth of the training rows lay under."""

    def add(self, clipping: object, column: int, *, had_missing: bool) -> None:
        """Take in what one member saw."""
        self.had_missing |= had_missing
        if isinstance(clipping, Clipping) and np.isfinite(ends := clipping.ranges[:, column]).all():
            self.low, self.high = np.fmin(self.low, ends[0]), np.fmax(self.high, ends[1])
            self.outliers += clipping.stretches[1, clipping.sources == column].tolist()

    def add_profile(self, known: ColumnProfile) -> None:
        """Its range is of all training rows, and is taken unless outliers stretch it."""
        if known.range:
            self.has_outliers = known.range[0] < self.near[0] or known.range[1] > self.near[1]
            self.low, self.high = (self.low, self.high) if self.has_outliers else known.range
        if known.kind == "number" and known.bins:
            self.mean, self.lowest_bin = known.mean, known.bins[0]

    @property
    def near(self) -> tuple[float, float]:
        """A value is far outside a range if it lies beyond by more than the range's length."""
        margin = self.high - self.low + _DAYS_OF_GRACE * self.is_date
        return self.low - margin, self.high + margin

    def notes(self, values: Floats, place: tuple[int, int]) -> Iterator[str]:
        """`place` puts them in order among the notes on other columns."""
        missing, (low, high) = np.isnan(values), self.near
        if missing.any() and not self.had_missing:
            why = ", and training had none. The median stands in."
            subject = f"Column {self.name!r} has "
            yield counting(("new", *place, 0), subject, int(missing.sum()), "missing value", why)
        present = values[~missing]
        far = present[((present < low) | (present > high)) & ~self._among_outliers(present)]
        found = _Found(
            len(present),
            int((present < self.lowest_bin).sum()),
            float(present.sum()),
            _some_different(present),
            ValueCounts.of(Counter(far.tolist())),
        )
        yield Note(("new", *place, 1), self._on_scale, found)

    def _on_scale(self, found: _Found) -> str:
        if count := found.far.rows:
            spell, ((example, _),) = date_text if self.is_date else value_text, found.far.commonest(1)
            written = spell(example) if self.is_date else f"{example:.10g}"
            return (
                f"Column {self.name!r} has {counted(count, 'value')} far outside the "
                f"{'usual' if self.has_outliers else 'training'} range of {spell(self.low)} to "
                f"{spell(self.high)}{', such as' if count > 1 else ':'} {written}. "
                "Check the column's unit and its codes for missing values before you trust the predictions."
            )
        # A larger unit can leave every value inside the training range, but crowded at its foot.
        if (
            found.low > 0.9 * found.present
            and 0 < _LEAST_SHRINKAGE * (mean := found.total / found.present) < self.mean
            and len(found.different) >= _LEAST_VALUES
        ):
            return (
                f"Column {self.name!r} is about {self.mean / mean:,.0f} times smaller than in "
                f"training: its mean is {value_text(mean)}, and was {value_text(self.mean)}. "
                "Check the column's unit before you trust the predictions."
            )
        return ""

    def _among_outliers(self, values: Floats) -> Mask:
        among = np.zeros(len(values), bool)
        outliers = np.array(self.outliers)
        for side in filter(len, (outliers[outliers < self.low], outliers[outliers > self.high])):
            among |= np.abs(values - (side.min() + side.max()) / 2) <= 1.5 * np.ptp(side)
        return among


@dataclass(frozen=True)
class Surprises:
    """What one fold's rows lack, another's had, so a value is new only if it is new to all."""

    numbers: list[_Quantity]
    near: Floats
    """For each of the numbers, as two rows: the values between which it needs no closer look."""
    dates: list[_Quantity]
    categories: list[tuple[Categories, str]]
    """Each with what an unseen one is read as."""
    texts: dict[str, list["TextEncoder"]]

    @classmethod
    def of(
        cls, preprocessors: Sequence[Preprocessor], columns: Sequence[str], profile: Profile | None
    ) -> Self:
        seen: dict[str, _Quantity] = {}
        known: dict[str, dict[str, None]] = {}
        read_as: dict[str, str] = {}
        texts: dict[str, list[TextEncoder]] = {}

        def add(categories: Categories, stand_in: str) -> None:
            known.setdefault(categories.column, {}).update(dict.fromkeys(categories.names))
            read_as.setdefault(categories.column, stand_in)

        for each in (encoder for one in preprocessors for encoder in one.encoding.encoders):
            if isinstance(each, NumberEncoder):
                for at, name in enumerate(each.inputs):
                    own = seen.setdefault(name, _Quantity(name, is_date=False))
                    own.add(each.outliers, at, had_missing=at in each.flagged or at not in each.varying)
            elif isinstance(each, DateEncoder):
                own = seen.setdefault(each.column, _Quantity(each.column, is_date=True))
                own.add(each.outliers, 0, had_missing=each.flags_missing)
            elif isinstance(each, CategoryEncoder):
                add(each.categories, "rare categories" if each.pools else "an average row")
            elif isinstance(each, TargetEncoder):
                for column in each.columns:
                    add(column, "an average category")
        for encoder in (encoder for one in preprocessors for encoder in one.text_encoders):
            if not encoder.stems:  # A code such as AB123 is always a new word.
                texts.setdefault(encoder.column, []).append(encoder)
        if profile:
            for name in seen:
                seen[name].add_profile(profile.columns[name])
        numbers = [seen[name] for name in columns if name in seen and not seen[name].is_date]
        near = np.array([each.near for each in numbers]).reshape(-1, 2).T
        # A new value of a column of numbers is nothing to remark on.
        named = [name for name in columns if name in known and name not in seen]
        categories = [(Categories(name, list(known[name])), read_as[name]) for name in named]
        return cls(numbers, near, [each for each in seen.values() if each.is_date], categories, texts)

    def notes(self, frame: pd.DataFrame, *, is_part: bool = False) -> list[str]:
        """Some are empty. If the rows are part of a table, those may yet add up to something."""
        numbers = numbers_in(frame, [each.name for each in self.numbers])
        are_near = ((numbers >= self.near[0]) & (numbers <= self.near[1])).all(axis=0)
        doubtful = np.flatnonzero(~are_near | (is_part or len(frame) >= _LEAST_VALUES)).tolist()
        found = [
            *(self.numbers[at].notes(numbers[:, at], (0, at)) for at in doubtful),
            *(each.notes(as_numbers(frame[each.name]), (1, at)) for at, each in enumerate(self.dates)),
            *(_category_notes(frame, *each, (2, at)) for at, each in enumerate(self.categories)),
            *(_text_notes(frame, encoders, (3, at)) for at, encoders in enumerate(self.texts.values())),
        ]
        return [note for notes in found for note in notes]


def _some_different(values: Floats) -> frozenset[float]:
    """The first rows mostly hold enough, which saves a pass over all."""
    first = frozenset(values[: 5 * _LEAST_VALUES].tolist())
    if len(first) >= _LEAST_VALUES or len(values) <= 5 * _LEAST_VALUES:
        return first
    return frozenset(pd.unique(values)[:_LEAST_VALUES].tolist())


def _category_notes(
    frame: pd.DataFrame, categories: Categories, read_as: str, place: tuple[int, int]
) -> Iterator[str]:
    if (is_new := categories.ranks(frame) == UNSEEN).any():
        new = frame[categories.column][is_new]
        names = new.astype(object).where(new.notna(), "").tolist()
        say = partial(_on_unseen, categories.column, read_as)
        yield Note(("new", *place), say, ValueCounts.of(Counter(map(str, names))))


def _on_unseen(column: str, read_as: str, new: ValueCounts) -> str:
    found = [
        f"{repr(name) if name else 'a missing value'} in {counted(rows, 'row')}"
        for name, rows in new.commonest(5)
    ]
    listed = ", ".join(filter(None, [*found, new.beyond(5)]))
    return f"Column {column!r} has values not seen in training, read as {read_as}: {listed}."


def _text_notes(
    frame: pd.DataFrame, encoders: Sequence["TextEncoder"], place: tuple[int, int]
) -> Iterator[str]:
    from thetalab.features.text.corpus import corpus_and_rows

    corpus, strange = corpus_and_rows(frame[encoders[0].column])
    for encoder in encoders:
        words, known = encoder.vocabulary.count_words(corpus, strange)
        if not len(strange := strange[(words > 0) & (known == 0)]):
            return
    why = (
        " with no word known from training. Such a text is judged by its length, and by any known runs of "
        "letters or digits."
    )
    yield counting(("new", *place), f"Column {encoders[0].column!r} has ", len(strange), "text", why)
