"""What the train step hands on."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.files import write_text
from thetalab.base.hashing import file_digest
from thetalab.models.fitting import Evidence, Model, model_from_state


@dataclass(frozen=True)
class Trained:
    model: Model
    evidence: Evidence
    seconds: float | None = None
    shared: bool = False
    """Fitted along a path of λ, so equal to a fit of its own only within the optimizer's tolerance."""

    def save(self, path: Path) -> None:
        save_archive(path, {"model": self.model.to_state(), "evidence": asdict(self.evidence)})
        # Kept beside the file, so that DVC sees equal fits as equal outputs.
        write_text(_timing(path), json.dumps({file_digest(path): self.seconds}))

    @classmethod
    def load(cls, path: Path) -> Self:
        state = load_archive(path)
        return cls(model_from_state(state["model"]), Evidence(**state["evidence"]))


def fit_seconds(path: Path) -> float | None:
    """How long the fit in this file took, unless it came from DVC's cache."""
    with suppress(FileNotFoundError, KeyError):
        return float(json.loads(_timing(path).read_bytes())[file_digest(path)])
    return None


def _timing(path: Path) -> Path:
    return path.with_suffix(".seconds.json")
