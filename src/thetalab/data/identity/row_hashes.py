"""What a row is: a hash of its cells that survives saving in another format. Model files hold these."""

import hashlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.categories import is_number, spelling_key
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.columns.values import ColumnValues
from thetalab.data.target import Target

Hashes: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]

HALVES = (np.uint64(0xFFFFFFFF00000000), np.uint64(0x00000000FFFFFFFF))


def telling_columns(frame: pd.DataFrame, formats: dict[str, ColumnFormat]) -> list[str]:
    """The columns that say what a row is, which identifiers do not. Appended rows do not change them."""
    head = frame[:5000]
    return [name for name in frame.columns if kind_of(name, head[name], formats[name]) != "identifier"]


def row_hashes(features: pd.DataFrame, Y: Floats, target: Target) -> Hashes:
    """Half of the bits come from every other column, so an edited cell leaves the other half as it was."""
    # Classes count as written, since their order may change from table to table.
    codes = [Y.argmax(axis=1)] if target.task == "multiclass" else Y.T
    targets = [
        pd.Categorical.from_codes(own.astype(int), pd.Index(levels))
        for own, levels in zip(codes, target.levels, strict=False)
    ]
    columns = [*(values for _, values in features.items()), *map(pd.Series, targets or Y.T)]
    nothing = np.zeros(len(Y), dtype=np.uint64)
    first, second = (combined([nothing, *map(cell_bits, columns[start::2])]) for start in (0, 1))
    return (first & HALVES[0]) | (second & HALVES[1])


def earlier_equals(values: Ints | Hashes) -> Ints:
    """For each value, how often it came before."""
    return pd.Series(values).groupby(values, sort=False).cumcount().to_numpy()


def cell_bits(values: ColumnValues) -> Hashes:
    """What is left of each cell in any file format: seven digits, whole seconds, or a plain spelling."""
    if values.dtype == "category":
        keys = [spelling_key(text) for text in values.cat.categories.tolist()]
        numbers = _number_bits(np.array([*(float(key) if is_number(key) else 0 for key in keys), np.nan]))
        digests = b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in [*keys, ""])
        bits = np.where([*map(is_number, keys), True], numbers, np.frombuffer(digests, "<u8"))
        return np.asarray(bits[values.cat.codes.to_numpy()])
    if values.dtype != float:
        return _number_bits(np.round((values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")))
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
