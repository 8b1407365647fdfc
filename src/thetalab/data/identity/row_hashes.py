"""Hashes of rows that stay the same when a table is saved in another format. Model files hold them."""

import hashlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.columns.categories import is_number, spelling_key

Hashes: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]

HALVES = (np.uint64(0xFFFFFFFF00000000), np.uint64(0x00000000FFFFFFFF))


def row_hashes(columns: "list[pd.Series[Any]]") -> Hashes:
    """Half of the bits come from every other column, so an edited cell leaves the other half as it was."""
    nothing = np.zeros(len(columns[0]), dtype=np.uint64)
    first, second = (combined([nothing, *map(_cell_bits, columns[start::2])]) for start in (0, 1))
    return (first & HALVES[0]) | (second & HALVES[1])


def _cell_bits(values: "pd.Series[Any]") -> Hashes:
    """What is left of each cell in any file format: seven digits, whole seconds, or a plain spelling."""
    if values.dtype == "category":
        keys = [spelling_key(text) for text in values.cat.categories.tolist()]
        numbers = _number_bits(np.array([*(float(key) if is_number(key) else 0 for key in keys), np.nan]))
        digests = b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in [*keys, ""])
        bits = np.where([*map(is_number, keys), True], numbers, np.frombuffer(digests, "<u8"))
        return np.asarray(bits[values.cat.codes.to_numpy()])
    if values.dtype != float:
        values = (values - pd.Timestamp(0)).dt.total_seconds().round()
    return _number_bits(values.to_numpy(dtype=float))


def _number_bits(numbers: Floats) -> Hashes:
    with np.errstate(over="ignore"):
        rounded = np.where((numbers % 1 == 0) & (np.abs(numbers) < 1e15), numbers, numbers.astype(np.float32))
    return np.where(np.isnan(numbers), np.inf, rounded + 0.0).view(np.uint64)  # Adding 0 makes -0 into 0.


def combined(parts: Iterable[Hashes]) -> Hashes:
    """One hash for each position, from those of all the parts in order."""
    hashes: Any = np.uint64(1)
    for part in parts:
        hashes = _mixed(hashes ^ part)
    return np.asarray(hashes)


def _mixed(bits: Hashes) -> Hashes:
    """SplitMix64's finaliser. Stored models depend on it, so it is not left to a library's next version."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
