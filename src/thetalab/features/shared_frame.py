"""Rows that several members of a blend read. What they would work out alike is worked out once."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")

MOST_SHARED_ROWS = 4000


class SharedFrame(pd.DataFrame):
    """A frame that nobody changes, so that what was read from it can be kept. Its slices are plain frames."""

    @cached_property
    def readings(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def products(self) -> dict[int, tuple[object, Any]]:
        """By the id of their maker, which is kept too, so that no other object takes that id."""
        return {}


def shared(frame: pd.DataFrame) -> pd.DataFrame:
    """A long frame stays as it is, since its readings would take memory in proportion to it."""
    return frame if isinstance(frame, SharedFrame) or len(frame) > MOST_SHARED_ROWS else SharedFrame(frame)


def blocks_of(frame: pd.DataFrame, most: int) -> Iterator[pd.DataFrame]:
    """The rows in order, in shared frames of about equal length."""
    _keep_freed_memory()
    step = math.ceil(len(frame) / math.ceil(len(frame) / most))
    return (shared(frame.iloc[at : at + step]) for at in range(0, len(frame), step))


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a large array, Linux's C library keeps twice that much memory for the next ones.

    Until then it returns each block's memory to the system, and getting that back takes a fifth of the time.
    """
    np.empty(30_000_000, np.uint8)


def read_once(frame: pd.DataFrame, key: Hashable, read: Callable[[], T]) -> T:
    """What `read` gives, which is not to be changed."""
    if not isinstance(frame, SharedFrame):
        return read()
    if key not in frame.readings:
        frame.readings[key] = read()
    reading: T = frame.readings[key]
    return reading


def made_once(frame: pd.DataFrame, maker: object, make: Callable[[pd.DataFrame], T]) -> T:
    """What this very encoder or preprocessor makes of the rows, which is not to be changed."""
    if not isinstance(frame, SharedFrame):
        return make(frame)
    if id(maker) not in frame.products:
        frame.products[id(maker)] = maker, make(frame)
    product: T = frame.products[id(maker)][1]
    return product


def forget_products(frame: pd.DataFrame) -> None:
    if isinstance(frame, SharedFrame):
        frame.products.clear()


def first_equal(record: T, seen: list[Any]) -> T:
    """The first record in `seen` with the same contents as this one, which is added if there is none."""
    found = next((each for each in seen if _are_equal(each, record)), None)
    if found is None:
        seen.append(found := record)
    return found


def _are_equal(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, np.ndarray):
        return (one.dtype, one.shape) == (other.dtype, other.shape) and one.tobytes() == other.tobytes()
    if is_dataclass(one):
        return all(_are_equal(getattr(one, each.name), getattr(other, each.name)) for each in fields(one))
    if isinstance(one, dict):  # Their order is that of features.
        return _are_equal(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    return bool(one == other)
