"""Sentences on what new rows hold that training never saw, each said once for all members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Mask
from thetalab.base.wording import counted
from thetalab.data.columns.values import as_numbers, date_text, value_text
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.gaps import unseen_gaps_note
from thetalab.features.numbers import NumberEncoder, numbers_in
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.target_encoding import TargetEncoder
from thetalab.features.wild_cells import Fences
from thetalab.predictor.profile import Profile

if TYPE_CHECKING:
    from thetalab.features.text.encoder import TextEncoder

# Dates move on, so they get ten years more.
_DAYS_OF_GRACE = 3653
# A column has shrunk if it has this many different values, whose mean is this many times smaller.
_LEAST_VALUES, _LEAST_SHRINKAGE = 10, 10


@dataclass(frozen=True)
class _Numbers:
    columns: list[str]
    ranges: Floats
    """The least and the greatest training values, as two rows. NaN where they are not known."""
    fences: Fences
    """The narrowest of any member's."""
    had_no_gaps: Mask
    ordinary: Floats
    """Two rows, between which a value needs no note."""
    means: Floats
    lowest_bins: Floats
    """The training mean, and the value that only a twentieth of the training rows lay under, or else NaN."""

    @classmethod
    def of(cls, encoders: Sequence[NumberEncoder], order: Sequence[str], profile: Profile | None) -> Self:
        read = {name for encoder in encoders for name in encoder.inputs}
        positions = {name: at for at, name in enumerate(name for name in order if name in read)}
        fences = Fences.open(len(positions))
        filled_in, had_gaps = np.zeros((2, len(positions)), bool)
        for encoder in encoders:
            own, inputs = [positions[name] for name in encoder.inputs], np.arange(len(encoder.inputs))
            for side, narrower in zip(
                vars(fences), (np.maximum, np.maximum, np.minimum, np.minimum), strict=True
            ):
                narrower.at(getattr(fences, side), own, getattr(encoder.fences, side))
            filled_in[own] |= np.isin(inputs, encoder.varying)
            had_gaps[own] |= np.isin(inputs, encoder.flagged)
        ranges = np.array([_range(profile, name) for name in positions]).reshape(-1, 2).T
        low, high = _near(ranges)
        ordinary = np.array([np.fmax(low, fences.inner_low), np.fmin(high, fences.inner_high)])
        means, lowest_bins = np.array([_scale(profile, name) for name in positions]).reshape(-1, 2).T
        return cls(list(positions), ranges, fences, filled_in & ~had_gaps, ordinary, means, lowest_bins)

    def notes(self, frame: pd.DataFrame) -> Iterator[str]:
        numbers = numbers_in(frame, self.columns)
        if len(numbers) >= _LEAST_VALUES:
            yield from self._shrinkage_notes(numbers)
        is_ordinary = (numbers >= self.ordinary[0]) & (numbers <= self.ordinary[1])
        if is_ordinary.all():
            return
        wild, (low, high) = self.fences.find(numbers), _near(self.ranges)
        odd = wild | (numbers < low) | (numbers > high)
        for at in np.flatnonzero(~is_ordinary.all(axis=0)):
            name, values = self.columns[at], numbers[:, at]
            if self.had_no_gaps[at] and (gaps := int(np.isnan(values).sum())):
                yield unseen_gaps_note(name, gaps)
            if odd[:, at].any():
                found = values[odd[:, at]]
                ends = None if np.isnan(self.ranges[0, at]) else list(map(value_text, self.ranges[:, at]))
                yield _far_note(
                    name, len(found), f"{pd.Series(found).mode()[0]:.10g}", ends, int(wild[:, at].sum())
                )

    def _shrinkage_notes(self, numbers: Floats) -> Iterator[str]:
        """A larger unit can leave every value inside the training range, but crowded at its foot."""
        crowded = (numbers < self.lowest_bins).sum(axis=0) > 0.9 * (~np.isnan(numbers)).sum(axis=0)
        for at in np.flatnonzero(crowded):
            values = numbers[~np.isnan(numbers[:, at]), at]
            is_near = values.min() >= _near(self.ranges[:, at])[0]  # Otherwise it is named as far out.
            is_small = 0 < _LEAST_SHRINKAGE * values.mean() < self.means[at]
            if is_near and is_small and len(np.unique(values)) >= _LEAST_VALUES:
                yield (
                    f"Column {self.columns[at]!r} is about {self.means[at] / values.mean():,.0f} times "
                    f"smaller than in training: its mean is {value_text(values.mean())}, and was "
                    f"{value_text(self.means[at])}. Check the column's unit before you trust the answers."
                )


@dataclass(frozen=True)
class Surprises:
    """What one fold's rows lack, another's had, so a category or a gap is new only if it is new to all."""

    numbers: _Numbers
    dates: dict[str, tuple[bool, list[float]]]
    """By column: whether training had gaps, and its range."""
    categories: list[tuple[Categories, str]]
    """Each with what an unseen one is read as."""
    texts: dict[str, list["TextEncoder"]]

    @classmethod
    def of(
        cls, preprocessors: Sequence[Preprocessor], columns: Sequence[str], profile: Profile | None
    ) -> Self:
        encoders = [encoder for each in preprocessors for encoder in each.encoding.encoders]
        had_gaps: dict[str, bool] = {}
        known: dict[str, dict[str, None]] = {}
        read_as: dict[str, str] = {}
        texts: dict[str, list[TextEncoder]] = {}
        for encoder in encoders:
            if isinstance(encoder, DateEncoder):
                had_gaps[encoder.column] = had_gaps.get(encoder.column, False) or encoder.flags_gaps
            for categories, stand_in in _categories_of(encoder):
                known.setdefault(categories.column, {}).update(dict.fromkeys(categories.names))
                read_as.setdefault(categories.column, stand_in)
        for encoder in (encoder for each in preprocessors for encoder in each.text_encoders):
            texts.setdefault(encoder.column, []).append(encoder)
        return cls(
            _Numbers.of([each for each in encoders if isinstance(each, NumberEncoder)], columns, profile),
            {name: (gaps, _range(profile, name)) for name, gaps in had_gaps.items()},
            [(Categories(name, list(known[name])), read_as[name]) for name in columns if name in known],
            texts,
        )

    def notes(self, frame: pd.DataFrame) -> list[str]:
        notes = list(self.numbers.notes(frame)) if self.numbers.columns else []
        for name, (had_gaps, ends) in self.dates.items():
            days, (low, high) = as_numbers(frame[name]), _near(np.array(ends))
            if not had_gaps and (gaps := int(np.isnan(days).sum())):
                notes.append(unseen_gaps_note(name, gaps))
            if len(far := days[(days < low - _DAYS_OF_GRACE) | (days > high + _DAYS_OF_GRACE)]):
                notes.append(_far_note(name, len(far), date_text(far[0]), list(map(date_text, ends)), 0))
        for categories, read_as in self.categories:
            notes += categories.unseen_notes(frame, read_as)
        for encoders in self.texts.values():
            notes += _text_notes(encoders, frame)
        return notes


def _categories_of(encoder: object) -> list[tuple[Categories, str]]:
    if isinstance(encoder, CategoryEncoder):
        pools = encoder.common < len(encoder.categories.names)
        return [(encoder.categories, "rare categories" if pools else "an average row")]
    return (
        [(each, "an average category") for each in encoder.columns]
        if isinstance(encoder, TargetEncoder)
        else []
    )


def _text_notes(encoders: Sequence["TextEncoder"], frame: pd.DataFrame) -> list[str]:
    from thetalab.features.text.corpus import corpus_and_rows

    corpus, rows = corpus_and_rows(frame[encoders[0].column])
    strange = np.arange(len(frame))
    for encoder in encoders:
        words, known = encoder.vocabulary.count_words(corpus, rows[strange])
        if not len(strange := strange[(words > 0) & (known == 0)]):
            return []
    return encoders[0].unseen_notes(frame.iloc[strange])


def _range(profile: Profile | None, column: str) -> list[float]:
    return (profile and profile.columns[column].range) or [np.nan, np.nan]


def _scale(profile: Profile | None, column: str) -> list[float]:
    known = profile and profile.columns[column]
    return (
        [known.mean, known.bins[0]] if known and known.kind == "number" and known.bins else [np.nan, np.nan]
    )


def _near(ranges: Floats) -> tuple[Floats, Floats]:
    """A value is far outside a range if it lies beyond by more than the range's length."""
    low, high = ranges
    return low - (high - low), high + (high - low)


def _far_note(column: str, count: int, example: str, ends: list[str] | None, as_gaps: int) -> str:
    beyond = f"outside the training range of {ends[0]} to {ends[1]}" if ends else "from all its ordinary ones"
    found = f"{beyond}, such as {example}" if count > 1 else f"{beyond}: {example}"
    note = f"Column {column!r} has {counted(count, 'value')} far {found}."
    if as_gaps:
        which = f"{as_gaps:,} of them" if as_gaps < count else "It" if count == 1 else "They"
        note += f" {which} {'is read as a gap' if as_gaps == 1 else 'are read as gaps'}."
    return f"{note} Check the column's unit and its codes for gaps before you trust the answers."
