"""A trained model with all that it needs to answer raw rows, and the one file that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.data.columns.formats import Layout
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.target import Target
from thetalab.evaluation.decisions import decide
from thetalab.features.preprocessor import Preprocessor
from thetalab.models.fitting import Model, model_from_state

FORMAT = "thetalab-model"
FORMAT_VERSION = 1

_CELLS_PER_BLOCK = 20_000_000


@dataclass(frozen=True)
class Predictor:
    layout: Layout
    preprocessor: Preprocessor
    model: Model
    target: Target
    thresholds: Floats | None

    def predict(
        self,
        rows: pd.DataFrame | str | PathLike[str],
        *,
        keep: Sequence[str] = (),
        options: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row of answers for each raw row, in a frame or a file: `prediction`, then `probability_<class>`.

        With several targets the columns are `prediction_<target>`, and for labels `probability_<target>`.
        """
        if not isinstance(rows, pd.DataFrame | str | PathLike):
            raise UserError(f"predict takes a DataFrame or a path, not a {type(rows).__name__}.")
        keep = [keep] if isinstance(keep, str) else keep
        source = rows if isinstance(rows, pd.DataFrame) else Path(rows)
        table = read_like(source, self.preprocessor.formats, self.layout, options or ReadOptions(), keep)
        for note in [*table.notes, *self.preprocessor.unseen_notes(table.frame)]:
            log.warning(note)
        answers = self._answers(self.outputs(table.frame))
        if keep:
            answers = pd.concat([table.kept.reset_index(drop=True), answers], axis=1)
        return answers.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else answers

    def outputs(self, frame: pd.DataFrame) -> Floats:
        """Values or probabilities for rows that are already typed as in training."""
        step = max(1, _CELLS_PER_BLOCK // max(1, self.preprocessor.width))
        blocks = [frame.iloc[start : start + step] for start in range(0, max(1, len(frame)), step)]
        return np.vstack([self.model.predict(self.preprocessor.transform(block)) for block in blocks])

    def decide(self, outputs: Floats) -> Floats:
        return decide(self.target.task, outputs, self.thresholds)

    def _answers(self, outputs: Floats) -> pd.DataFrame:
        target = self.target
        decoded = target.decode(self.decide(outputs))
        columns = {
            "prediction" if len(decoded) == 1 else f"prediction_{name}": decoded[name] for name in decoded
        }
        if target.task == "binary":
            outputs = np.hstack([1 - outputs, outputs])
        if target.task != "regression":
            names = target.classes or target.labels
            columns |= {f"probability_{name}": values for name, values in zip(names, outputs.T, strict=True)}
        return pd.DataFrame(columns)

    def save(self, path: Path) -> None:
        save_archive(
            path,
            {
                "format": FORMAT,
                "version": FORMAT_VERSION,
                "layout": self.layout.to_state(),
                "preprocessor": self.preprocessor.to_state(),
                "model": self.model.to_state(),
                "target": self.target.to_state(),
                "thresholds": self.thresholds,
            },
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise UserError(f"There is no model file {path}.")
        try:
            state = load_archive(path)
            if state["format"] == FORMAT and state["version"] <= FORMAT_VERSION:
                return cls(
                    Layout.from_state(state["layout"]),
                    Preprocessor.from_state(state["preprocessor"]),
                    model_from_state(state["model"]),
                    Target.from_state(state["target"]),
                    state["thresholds"],
                )
        # Damage can surface anywhere in the zip, the arrays or the JSON, and as almost any error.
        except Exception as error:
            raise UserError(f"{path} is damaged, or is not a thetalab model ({error}).") from error
        raise UserError(
            f"{path} has format version {state['version']}, and this thetalab reads up to "
            f"{FORMAT_VERSION}. Upgrade thetalab."
        )
