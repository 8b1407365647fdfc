"""Small tables treated as long ones, so that a thousand rows cross many edges of blocks and chunks."""

from contextlib import contextmanager

import pytest

from thetalab.base import spool
from thetalab.data import chunks
from thetalab.data.files import delimited, long_tables


@contextmanager
def cut_into(chunk_rows, block_bytes=3000, long_from=250):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_ROWS", chunk_rows)
        patch.setattr(delimited, "_BLOCK_SIZE", block_bytes)
        patch.setattr(long_tables, "MOST_ROWS", long_from)
        patch.setattr(spool, "PIECE_BYTES", 40_000)
        yield
