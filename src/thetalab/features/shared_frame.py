"""Rows that several preprocessors read. For one row, taking a column out of pandas is most of the work."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

T = TypeVar("T")

_MOST_ROWS = 1000


class SharedFrame(pd.DataFrame):
    """A frame that nobody changes, so that what was read from it can be kept. Its slices are plain frames."""

    @cached_property
    def readings(self) -> dict[Hashable, Any]:
        return {}


def shared(frame: pd.DataFrame) -> pd.DataFrame:
    """A long frame stays as it is, since its readings would cost more memory than they save time."""
    return frame if isinstance(frame, SharedFrame) or len(frame) > _MOST_ROWS else SharedFrame(frame)


def read_once(frame: pd.DataFrame, key: Hashable, read: Callable[[], T]) -> T:
    """What `read` gives, which is not to be changed."""
    if not isinstance(frame, SharedFrame):
        return read()
    if key not in frame.readings:
        frame.readings[key] = read()
    reading: T = frame.readings[key]
    return reading
