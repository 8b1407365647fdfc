"""Records that are too many for memory, kept in a temporary file that leaves nothing behind."""

import os
import weakref
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import Any, TypeAlias

import numpy as np

from thetalab.base.arrays import Ints

Records: TypeAlias = np.ndarray[Any, Any]  # a structured array

PIECE_BYTES = 4_000_000


class _File:
    def __init__(self) -> None:
        self.handle = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.handle.close)


class Spool:
    def __init__(self, dtype: "np.dtype[Any]", file: _File | None = None) -> None:
        self.dtype, self.count = dtype, 0
        self._file = file or _File()
        self._runs: list[tuple[int, int]] = []

    def append(self, records: Records) -> None:
        start = self._file.handle.seek(0, os.SEEK_END)
        self._file.handle.write(records.tobytes())
        self._runs.append((start, len(records)))
        self.count += len(records)

    def pieces(self, rows: int | None = None) -> Iterator[Records]:
        """All but the last have the same number of records, however those were appended."""
        rows = rows or max(PIECE_BYTES // self.dtype.itemsize, 1)
        left, filled = self.count, 0
        for start, count in self._runs:
            while count:
                if not filled:
                    piece = np.empty(min(rows, left), self.dtype)
                taken = min(count, len(piece) - filled)
                self._file.handle.seek(start)
                self._file.handle.readinto(piece[filled : filled + taken].view(np.uint8).data)
                start, count, filled = start + taken * self.dtype.itemsize, count - taken, filled + taken
                if filled == len(piece):
                    yield piece
                    left, filled = left - filled, 0

    def split(self, codes_of: Callable[[Records], Ints], count: int) -> list["Spool"]:
        """A spool for each code under `count`, with its records in their order."""
        file = _File()
        parts = [Spool(self.dtype, file) for _ in range(count)]
        for piece in self.pieces():
            codes = codes_of(piece)
            ends = np.bincount(codes, minlength=count).cumsum()
            for part, own in zip(parts, np.split(codes.argsort(kind="stable"), ends[:-1]), strict=True):
                if len(own):
                    part.append(piece[own])
        return parts
