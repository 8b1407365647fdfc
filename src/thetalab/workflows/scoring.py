"""Writing a model's predictions or reasons for a file of any length."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from thetalab.base.messages import log
from thetalab.base.notes import Notes, tell
from thetalab.base.workers import Workers
from thetalab.data.chunks import open_chunked
from thetalab.data.files.cells import Cells
from thetalab.data.files.writing import all_or_nothing, output_for
from thetalab.data.matching import expected_to_predict, typed_like
from thetalab.data.names import tidy
from thetalab.data.options import ReadOptions
from thetalab.data.reading import pick_columns
from thetalab.predictor import Predictor


@dataclass(frozen=True)
class Scoring:
    """One pass of a model over a table."""

    predictor: Predictor
    table: Path
    options: ReadOptions
    keep: Sequence[str]
    out: Path | None
    """None stands for standard output."""
    workers: Workers

    def predict(self, interval: float | None) -> None:
        if interval is not None:
            self.predictor.require_ranges(interval)
        self._write(lambda frame, _: self.predictor.predicted_columns(frame, interval), "Predicting")

    def explain(self, top: int | None, effort: Any) -> None:
        from thetalab.explain.reasons import Reasons

        reasons = Reasons(self.predictor)
        reasons.check(top, effort)

        def columns(frame: pd.DataFrame, is_part: bool) -> dict[str, Any]:
            return reasons.columns(frame, top, effort, is_part=is_part, threaded=self.workers.count != 1)

        self._write(columns, "Finding reasons", reasons.chunk_rows)

    def _write(
        self,
        columns: Callable[[pd.DataFrame, bool], dict[str, Any]],
        description: str,
        most_rows: int | None = None,
    ) -> None:
        """`columns` takes typed rows, and whether they are only a part of the table."""
        predictor, output, kept_names = self.predictor, output_for(self.out), list(dict.fromkeys(self.keep))
        formats, layout, keep = predictor.formats, predictor.layout, [tidy(name) for name in kept_names]
        with (
            all_or_nothing(self.out) as file,
            open_chunked(self.table, expected_to_predict(formats, layout), self.options) as table,
        ):
            rows, notes = table.chunk_rows(most_rows), Notes(table.notes)
            if most_rows and (chunks := math.ceil(table.count / rows)) > 1:
                rows = math.ceil(table.count / (chunks + chunks % 2))  # Slow work is shared out evenly.
            is_part = bool(table.long) or table.count > rows
            settled = table.settled(formats) if is_part else None

            def read(cells: Cells) -> tuple[Cells, pd.DataFrame]:
                typed = typed_like(cells, formats, layout, self.options, settled)
                if predictor.target.exposure:
                    predictor.target.exposure.of(typed.frame)
                for note in typed.notes:
                    tell(note)
                return pick_columns(cells, keep), typed.frame

            def work(found: tuple[Cells, pd.DataFrame]) -> Any:
                kept, frame = found
                for note in predictor.surprises.notes(frame, is_part=True):
                    tell(note)
                return output.encode(kept, kept_names, columns(frame, is_part))

            def noted(answers: Iterator[tuple[Any, Notes]]) -> Iterator[Any]:
                for chunk, told in answers:
                    notes.add(told)
                    yield chunk

            with table.mapped([list(formats), keep], read, work, rows, self.workers, description) as answers:
                output.write(noted(answers), file)
            for sentence in notes.sentences():
                log.warning(sentence)
