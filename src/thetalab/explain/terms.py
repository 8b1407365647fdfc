"""The terms of a linear model as people read them: in the table's units, and with telling names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.features.blocks import Feature
from thetalab.features.categories import CategoryEncoder
from thetalab.features.expansion import Piecewise
from thetalab.features.preprocessor import Preprocessor

INTERCEPT = "intercept"


class Term(NamedTuple):
    name: str
    position: int
    """Its row of θ, whose first is the intercept."""
    quantity: str
    """What it is listed under: its own name, or for a slope within a stretch, that of the whole."""
    start: float = -np.inf


def terms_of(preprocessor: Preprocessor, everyone: Sequence[Preprocessor]) -> list[Term]:
    """Stretches are cut at the knots of `everyone` in an average of models, so that their slopes add up."""
    scaler, names = preprocessor.scaler, [feature.name for feature in preprocessor.features]
    for at in range(scaler.softened):
        names[at] = f"{scaler.softening}(({names[at]} − {scaler.centre[at]:.7g}) / {scaler.spread[at]:.7g})"
    names = [INTERCEPT, *(f"{name} (column)" if name == INTERCEPT else name for name in names)]
    terms = [[Term(name, at, name)] for at, name in enumerate(names)]
    knots: dict[str, set[float]] = defaultdict(set)
    for quantity, *ends in (stretch for each in everyone for stretch in _stretches(each)):
        knots[quantity].update(ends)
    first = 1 + preprocessor.expansion.unbounded
    for at, (quantity, start, end) in enumerate(_stretches(preprocessor), first):
        terms[at] = [
            Term(f"{quantity}, per unit from {low:.10g} to {high:.10g}", at, quantity, low)
            for low, high in pairwise(sorted(knot for knot in knots[quantity] if start <= knot <= end))
        ]
    return [term for own in terms for term in own]


def units(preprocessor: Preprocessor) -> tuple[Floats, Floats]:
    """The centre and the spread to undo. A softened feature keeps both, and its name shows them."""
    is_plain = np.arange(preprocessor.width) >= preprocessor.scaler.softened
    lengths, expansion = np.ones(preprocessor.width), preprocessor.expansion
    if isinstance(expansion, Piecewise):
        lengths[expansion.unbounded : expansion.width] = expansion.lengths
    centre, spread = preprocessor.centre * lengths, preprocessor.spread * lengths
    return np.where(is_plain, centre, 0), np.where(is_plain, spread, 1)


def flag_sets(preprocessor: Preprocessor, leader: Preprocessor) -> list[list[int]]:
    """For each column with a flag for every category, the positions of those, the reference first.

    The reference is the commonest category in the rows of the `leader`, so that all members share it.
    """
    positions = {feature: at for at, feature in enumerate(preprocessor.features)}
    references = {flags[0] for flags in _flags(leader)}
    return [
        [positions[flag] for flag in sorted(flags, key=lambda flag: flag not in references)]
        for flags in _flags(preprocessor)
    ]


def term_notes(preprocessor: Preprocessor) -> Iterator[str]:
    """A sentence on each kind of term whose name does not say it all."""
    if any(_stretches(preprocessor)):
        plain = ", on top of the column's own coefficient" * bool(preprocessor.expansion.unbounded)
        yield (
            f"“Per unit from a to b” is the slope within that stretch{plain}. "
            "Its feature is how far past a the value lies, up to b − a."
        )
    if any(encoder.view for encoder in preprocessor.text_encoders):
        yield (
            "A text's “score” is a first guess at the target from its words alone, and a “topic” is a mix of "
            "words that tend to come together. Neither has a unit, so read the text by its words instead."
        )
    elif preprocessor.text_encoders:
        yield "The feature of a word, or of a run of characters in a word, is its TF-IDF in the text."


def _flags(preprocessor: Preprocessor) -> list[list[Feature]]:
    encoders = [each for each in preprocessor.encoding.encoders if isinstance(each, CategoryEncoder)]
    return [each.flag_features() or each.sparse_features() for each in encoders]


def _stretches(preprocessor: Preprocessor) -> Iterator[tuple[str, float, float]]:
    """The quantity and the two ends of each piecewise feature, in their order."""
    if isinstance(expansion := preprocessor.expansion, Piecewise):
        for quantity, knots in zip(preprocessor.encoding.quantities.features, expansion.knots, strict=True):
            yield from ((quantity.name, start, end) for start, end in pairwise(knots.tolist()))
