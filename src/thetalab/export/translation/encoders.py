"""Each encoder's quantities and flags, from the raw columns."""

from functools import reduce, singledispatch
from operator import and_, mul, or_
from typing import NamedTuple

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.wording import listed
from thetalab.export.arrays import Array
from thetalab.export.translation.functions import soft_clip
from thetalab.export.translation.inputs import Inputs, Numbers
from thetalab.features.blocks import Encoder
from thetalab.features.calendar import DAYS_PER_YEAR, DateEncoder
from thetalab.features.categories import UNSEEN, CategoryEncoder
from thetalab.features.generated.arithmetic import SIGNS, Arithmetic
from thetalab.features.generated.combinations import CombinationEncoder
from thetalab.features.generated.missing_ends import MissingEnds
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import Formula
from thetalab.features.outliers import FENCED_NINES, Clipping, Fences
from thetalab.features.target_encoding import TargetEncoder

_FIRST_INEXACT = 2.0**53


class Block(NamedTuple):
    """As `features.blocks.Block`, with each kind of feature in parts that go side by side."""

    quantities: tuple[Array, ...] = ()
    flags: tuple[Array, ...] = ()
    sparse: tuple[Array, ...] = ()


@singledispatch
def encode(encoder: Encoder, inputs: Inputs) -> Block:
    raise UserError(f"A model with a {type(encoder).__name__} cannot be exported.")


@encode.register
def _numbers(encoder: NumberEncoder, inputs: Inputs) -> Block:
    if not encoder.inputs:
        return Block()
    numbers, outliers = clip(encoder.outliers, inputs.numbers(encoder.inputs))
    for formula in encoder.formulas.values():
        operands = [numbers.take([encoder.names.index(name)]) for name in formula.of]
        numbers = Numbers(
            *map(inputs.program.join, zip(numbers, _engineered(formula, operands), strict=True))
        )
    missing = (~numbers.present).as_number()[encoder.flagged]
    return Block((numbers.take(encoder.varying).filled(encoder.medians),), (missing, outliers))


def _engineered(formula: Formula, operands: list[Numbers]) -> Numbers:
    """Where the formula is undefined, it is worked out for 1 and the result is missing."""
    present, values = reduce(and_, (each.present for each in operands)), [each.values for each in operands]
    last = values[-1]
    if formula.op == "product":
        return Numbers(reduce(mul, values), present)
    if formula.op == "ratio":
        present &= ~last.equals(0)
        return Numbers(values[0] / present.choose(last, 1), present)
    if formula.op == "log":
        present &= last > 0
        return Numbers(present.choose(last, 1).apply(np.log), present)
    exponent = {"sqrt": 0.5, "power": formula.exponent}[formula.op]
    if not exponent:  # Even a missing value to the power of 0 is 1.
        return Numbers(last * 0 + 1, last.equals(last))
    if exponent % 1:
        present &= last >= 0
    if exponent < 0:
        present &= ~last.equals(0)
    return Numbers(present.choose(last, 1).apply(np.power, exponent), present)


@singledispatch
def clip(outliers: object, numbers: Numbers) -> tuple[Numbers, Array]:
    """The numbers with their outliers tamed, and the outliers' features."""
    raise UserError(f"A model with {type(outliers).__name__} cannot be exported.")


@clip.register
def _clipping(outliers: Clipping, numbers: Numbers) -> tuple[Numbers, Array]:
    (starts, ends), sources = outliers.stretches, numbers.take(outliers.sources)
    features = sources.present.choose(((sources.values - starts) / (ends - starts)).clip(0, 1), 0)
    return Numbers(soft_clip(numbers.values, *outliers.limits), numbers.present), features


@clip.register
def _fences(outliers: Fences, numbers: Numbers) -> tuple[Numbers, Array]:
    (outer_low, inner_low, inner_high, outer_high), values = outliers.limits, numbers.values
    nines = reduce(or_, map(abs(values).equals, FENCED_NINES))
    far = ((values < inner_low) | (values > inner_high)) & (
        nines | (values < outer_low) | (values > outer_high)
    )
    return Numbers(values, numbers.present & ~far), values[:0]


@encode.register
def _dates(encoder: DateEncoder, inputs: Inputs) -> Block:
    days, whole_days, day_of_month, present = inputs.moment(encoder.column)
    date, outliers = clip(encoder.outliers, Numbers(whole_days, present))
    weekday, hour = whole_days + 3 - (whole_days + 3) // 7 * 7, (days - whole_days) * 24
    parts = {
        "date": date.values,
        "day of month": day_of_month,
        "weekday": weekday,
        "weekend": weekday // 5,
        "hour": hour,
    }
    for name, turns in (("season", whole_days / DAYS_PER_YEAR), ("hour", hour / 24)):
        angle = turns * (2 * np.pi)
        # onnxruntime 1.23 has no cosine of doubles.
        parts |= {f"{name} sine": angle.apply(np.sin), f"{name} cosine": (angle + np.pi / 2).apply(np.sin)}
    varying = inputs.program.join([parts[name] for name in encoder.medians])
    quantities = date.present.choose(varying, np.array(list(encoder.medians.values())))
    return Block((quantities,), ((~date.present).as_number()[: int(encoder.flags_missing)], outliers))


@encode.register
def _categories(encoder: CategoryEncoder, inputs: Inputs) -> Block:
    categories, width = encoder.categories, len(encoder.unseen_flags)
    if encoder.is_sparse:  # There may be too many flags for a square table of them.
        ranks = inputs.ranks([categories])
        flags = ranks.at_most(encoder.common).equals(np.arange(width)).as_number()
        return Block(sparse=(ranks.equals(UNSEEN).choose(encoder.unseen_flags, flags),))
    seen = np.eye(width)[np.minimum(np.arange(len(categories.names)), encoder.common)]
    return Block(flags=(inputs.by_category([categories], [np.vstack([seen, encoder.unseen_flags])]),))


@encode.register
def _effects(encoder: TargetEncoder, inputs: Inputs) -> Block:
    effects = inputs.by_category(
        encoder.columns, [np.pad(each, ((0, 1), (0, 0))) for each in encoder.effects]
    )
    if not any(counts := encoder.flag_counts):
        return Block((effects,))
    ranks = inputs.ranks(encoder.columns)[np.repeat(np.arange(len(counts)), counts)]
    return Block((effects,), (ranks.equals(np.concatenate([*map(np.arange, counts)])).as_number(),))


@encode.register
def _arithmetic(encoder: Arithmetic, inputs: Inputs) -> Block:
    (low, high, medians, sizes), numbers = encoder.summaries, inputs.numbers(encoder.columns)
    operands, parts = numbers.present.choose(numbers.values.clip(low, high), medians), []
    for operation, sign in enumerate(SIGNS):
        first, second = encoder.terms[encoder.terms[:, 2] == operation, :2].T
        source = operands if sign in "+−" else operands / sizes
        a, b = source[first], source[second]
        ratio = (b < 0).choose(-a, a) / (abs(a) + abs(b)).at_least(1e-30)
        parts.append({"+": a + b, "−": a - b, "×": a * b, "/": ratio}[sign])
    order = np.argsort(encoder.terms[:, 2], kind="stable")
    return Block((inputs.program.join(parts)[np.argsort(order)],))


@encode.register
def _combinations(encoder: CombinationEncoder, inputs: Inputs) -> Block:
    features = [(each, values) for each in encoder.combinations for values in each.table.astype(float)]
    # As in `keys_of`, a key is a number whose digits are the columns' ranks, counted from 1.
    place_values = np.zeros((len(encoder.columns), len(features)))
    for at, (each, _) in enumerate(features):
        sizes = [len(encoder.columns[column].names) + 1.0 for column in each.columns]
        place_values[list(each.columns), at] = np.prod(sizes) / np.cumprod(sizes)
        if np.prod(sizes) * len(features) >= _FIRST_INEXACT:
            names = listed([encoder.columns[column].column for column in each.columns])
            raise UserError(f"{names} have too many combinations to export. Set features.generated=0.")
    keys = (inputs.ranks(encoder.columns) + 1) @ place_values
    return Block((inputs.program.by_key(keys, [(each.keys.astype(float), own) for each, own in features]),))


@encode.register
def _missing_ends(encoder: MissingEnds, inputs: Inputs) -> Block:
    (low, high), (values, present) = encoder.ranges, inputs.numbers(encoder.columns)
    return Block(
        tuple(present.choose(values.clip(low, high), end) for end in (2 * low - high, 2 * high - low))
    )
