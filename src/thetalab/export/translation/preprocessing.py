"""A member's matrix: its encoders' blocks in their order, expanded and scaled."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from thetalab.base.errors import UserError
from thetalab.export.arrays import Array, Program
from thetalab.export.translation.encoders import encode
from thetalab.export.translation.functions import asinh, soft_clip
from thetalab.export.translation.inputs import Inputs
from thetalab.features.encoding import Arrangement
from thetalab.features.expansion import Piecewise, Polynomial
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.scaling import LINEAR_UP_TO, Scaler


def matrix(preprocessor: Preprocessor, inputs: Inputs) -> Array:
    program, encoding = inputs.program, preprocessor.encoding
    blocks = [encode(encoder, inputs) for encoder in encoding.encoders]
    quantities = _arranged(encoding.quantities, [block.quantities for block in blocks], program)
    flags = _arranged(encoding.flags, [block.flags for block in blocks], program)
    dense = _scaled(preprocessor.scaler, program.join([expand(preprocessor.expansion, quantities), flags]))
    return program.join([dense, *(part for block in blocks for part in block.sparse)])


def _arranged(arrangement: Arrangement, by_encoder: Sequence[Sequence[Array]], program: Program) -> Array:
    joined = program.join([part for parts in by_encoder for part in parts])
    return joined[np.argsort(np.concatenate(arrangement.positions))]


@singledispatch
def expand(expansion: object, quantities: Array) -> Array:
    raise UserError(f"A model with {type(expansion).__name__} features cannot be exported.")


@expand.register
def _polynomial(expansion: Polynomial, quantities: Array) -> Array:
    by_degree = [quantities]
    for degree in range(2, expansion.degree + 1):
        lower = {term: at for at, term in enumerate(expansion.terms(degree - 1))}
        terms = expansion.terms(degree)
        factors = quantities[[term[-1] for term in terms]]
        by_degree.append(by_degree[-1][[lower[term[:-1]] for term in terms]] * factors)
    return quantities.program.join(by_degree)


@expand.register
def _piecewise(expansion: Piecewise, quantities: Array) -> Array:
    sources, starts, lengths = expansion.stretches
    pieces = ((quantities[sources] - starts) / lengths).clip(0, 1)
    return quantities.program.join([quantities[: expansion.unbounded], pieces])


def _scaled(scaler: Scaler, features: Array) -> Array:
    X = (features - scaler.centre) / scaler.spread
    if not scaler.softened:
        return X
    soft = X[: scaler.softened]
    if scaler.softening == "asinh":
        soft = asinh(soft)
    else:
        soft = soft_clip(soft, -LINEAR_UP_TO[scaler.softening], LINEAR_UP_TO[scaler.softening], 3)
    return X.program.join([soft, X[scaler.softened :]])
