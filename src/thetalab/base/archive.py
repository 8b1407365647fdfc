"""Nested JSON values and arrays in one `.npz` file, with no pickle and the same bytes each time."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import State
from thetalab.base.codec import decode, encode
from thetalab.base.files import replacing

_DOCUMENT = "document"
_REFERENCE, _SPARSE = "$array", "$sparse"


def save_record(path: Path, record: object) -> None:
    """For files that only this release reads, such as those between two stages."""
    save_archive(path, {"record": encode(record)})


def load_record(path: Path) -> Any:
    return decode(load_archive(path)["record"])


def save_archive(path: Path, state: State) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if getattr(value, "format", None) == "csr":
            return {_SPARSE: [getattr(value, name) for name in ("data", "indices", "indptr", "shape")]}
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Cannot store a {type(value).__name__}.")
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {_REFERENCE: name}

    document = json.dumps(state, default=set_aside).encode()
    arrays[_DOCUMENT] = np.frombuffer(document, dtype=np.uint8)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            # A bare ZipInfo has a fixed date, so DVC sees equal contents as equal files.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_archive(path: Path) -> State:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:

        def restore(node: State) -> Any:
            if node.keys() == {_SPARSE}:
                from scipy.sparse import csr_array

                *parts, shape = node[_SPARSE]
                return csr_array(tuple(parts), tuple(shape))
            return archive[node[_REFERENCE]] if node.keys() == {_REFERENCE} else node

        state: State = json.loads(archive[_DOCUMENT].tobytes(), object_hook=restore)
    return state
