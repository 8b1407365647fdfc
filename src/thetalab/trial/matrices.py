"""The rows of each part as the numbers that a model takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats, Ints, Task
from thetalab.data.dataset import Dataset
from thetalab.features.preprocessor import Preprocessor

_PARTS = ("train", "val", "test")


@dataclass(frozen=True)
class Part:
    rows: Ints
    """Positions in the data set."""
    X: Floats
    Y: Floats

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, preprocessor: Preprocessor) -> Self:
        return cls(rows, preprocessor.transform(dataset.frame.iloc[rows]), dataset.Y[rows])

    def take(self, positions: Ints) -> Self:
        return type(self)(self.rows[positions], self.X[positions], self.Y[positions])


@dataclass(frozen=True)
class Matrices:
    task: Task
    train: Part
    val: Part
    test: Part

    def save(self, folder: Path) -> None:
        for name in _PARTS:
            save_archive(folder / f"{name}.npz", {"task": self.task, "part": vars(getattr(self, name))})

    @classmethod
    def load(cls, folder: Path) -> Self:
        states = [load_archive(folder / f"{name}.npz") for name in _PARTS]
        return cls(states[0]["task"], *(Part(**state["part"]) for state in states))
