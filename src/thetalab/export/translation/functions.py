"""Functions that several steps share, written so that nothing overflows or rounds to 0 on the way."""

import numpy as np
from scipy.special import expit

from thetalab.base.arrays import Floats
from thetalab.export.arrays import Array


def soft_clip(values: Array, low: Floats | float, high: Floats | float, room: Floats | float) -> Array:
    inside = values.clip(low, high)
    excess = (values - inside) / room
    size = abs(excess)
    return inside + excess * room / _hypotenuse(size)


def _hypotenuse(size: Array) -> Array:
    """√(1 + size²), which beyond these limits is 1, or the size itself."""
    usual = size.clip(1e-100, 1e100)
    return (usual * usual + 1).apply(np.sqrt).at_least(size)


def asinh(values: Array) -> Array:
    size = abs(values)
    return values.apply(np.sign) * (size + _hypotenuse(size)).apply(np.log)


def sigmoid(Z: Array) -> Array:
    return Z.apply(expit)


def log_sigmoid(Z: Array) -> Array:
    return Z.at_most(0) - ((-abs(Z)).exp() + 1).apply(np.log)


def softmax(Z: Array) -> Array:
    powers = (Z - Z.largest()).exp()
    return powers / powers.total()
