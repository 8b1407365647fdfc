"""An estimator as the bytes that skops writes. Opening them runs code, so that takes trust."""

import hashlib
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from zipfile import ZipFile, ZipInfo

import numpy as np

from thetalab.base.arrays import State
from thetalab.base.codec import stored_as
from thetalab.base.errors import UserError

HOW_TO_TRUST = "add --trust (in Python, trust=True)"

_SCHEMA = "schema.json"
_PLAIN_DATA = {
    *(f"builtins.{kind.__name__}" for kind in (bool, bytes, dict, float, int, list, set, slice, str, tuple)),
    *(f"numpy.{kind.__name__}" for kind in np.sctypeDict.values()),
    "numpy.dtype",
    "numpy.ndarray",
}


@dataclass(eq=False, repr=False)
class EstimatorArchive:
    content: np.ndarray
    trusted: bool = False
    """True for one that was made here. No file holds this, so one that was read starts without it."""

    @classmethod
    def of(cls, estimator: Any) -> Self:
        from skops.io import dumps

        return cls(np.frombuffer(_repeatable(dumps(estimator)), np.uint8), trusted=True)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content.data).hexdigest()

    @cached_property
    def types(self) -> list[str]:
        """The classes and functions that opening it would import, the outermost first."""
        found = []

        def note(node: State) -> None:
            if isinstance(node.get("__loader__"), str):
                found.append(f"{node.get('__module__')}.{node.get('__class__')}")

        with ZipFile(io.BytesIO(self.content.data)) as archive:
            json.loads(archive.read(_SCHEMA), object_hook=note)
        return [name for name in dict.fromkeys(reversed(found)) if name not in _PLAIN_DATA]

    def open(self) -> Any:
        """The estimator, which is rebuilt only once."""
        if not self.trusted:
            raise refusal([self])
        return self._estimator

    @cached_property
    def _estimator(self) -> Any:
        from skops.io import get_untrusted_types, loads

        content = self.content.tobytes()
        return loads(content, trusted=get_untrusted_types(data=content))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process is sent the bytes alone, since the estimator may not survive pickling."""
        return type(self), (self.content, self.trusted)


stored_as(
    EstimatorArchive, lambda archive: {"content": archive.content}, lambda content: EstimatorArchive(content)
)


def refusal(
    archives: Iterable[EstimatorArchive], subject: str = "This model", how: str = HOW_TO_TRUST
) -> UserError:
    try:
        types = dict.fromkeys(name for each in archives for name in each.types)
    except Exception as error:  # Damage can surface in the zip or the JSON, and as almost any error.
        return UserError(f"{subject} holds an estimator that is damaged ({error}).")
    return UserError(
        f"{subject} holds an estimator that is not thetalab's own, and opening that runs code. Its types are "
        f"{', '.join(types) or 'unknown'}. If you trust whoever made it, {how}."
    )


def _repeatable(dumped: bytes) -> bytes:
    """Without the memory addresses, random names and dates that make two dumps of one estimator differ."""
    with ZipFile(io.BytesIO(dumped)) as source:
        files = {}

        def settled(node: State) -> State:
            if isinstance(node.get("__loader__"), str):
                node.pop("__id__", None)
                if "file" in node:
                    content = source.read(node["file"])
                    node["file"] = hashlib.sha256(content).hexdigest()[:32]
                    files[node["file"]] = content
                if node["__loader__"] == "SetNode":
                    node["content"].sort(key=json.dumps)
            return node

        files[_SCHEMA] = json.dumps(json.loads(source.read(_SCHEMA), object_hook=settled)).encode()
    with ZipFile(written := io.BytesIO(), "w") as archive:
        for name in sorted(files):
            archive.writestr(ZipInfo(name), files[name])
    return written.getvalue()
