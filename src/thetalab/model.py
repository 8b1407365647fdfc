"""The model that `thetalab.fit` returns and `thetalab.load` opens."""

import html
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, number, quoted
from thetalab.data.files.sources import is_table
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.reading import Table
from thetalab.evaluation.options import metric_label
from thetalab.predictor.model_file import save_predictor
from thetalab.predictor.predictor import Predictor

Rows: TypeAlias = Any
"""A pandas, Polars or Arrow table, or the path of a file."""

_STOCK_OPTIONS = ReadOptions()


class Model:
    """It takes raw rows, with the columns that it was trained on."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(
        self, rows: Rows, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> pd.DataFrame:
        """A row of answers for each row: `prediction`, then for classes `probability_<class>`.

        With several targets the columns are `prediction_<target>`, and for labels `probability_<target>`.
        """
        table = self._read(rows, options, [keep] if isinstance(keep, str) else keep)
        for note in self.predictor.notes(table.frame):
            log.warning(note)
        columns = self.predictor.answer_columns(self.predictor.outputs(table.frame))
        answers = pd.DataFrame(columns, index=_index_of(rows), copy=False)
        return pd.concat([table.kept.set_axis(answers.index), answers], axis=1) if keep else answers

    def predict_proba(self, rows: Rows, *, options: ReadOptions | None = None) -> pd.DataFrame:
        """Each class's or label's probability, in a column of its name."""
        if self.predictor.target.task == "regression":
            raise UserError(
                "A regression model has no probabilities. predict(rows, interval=0.9) gives a range."
            )
        answers = self.predict(rows, options=options).filter(regex="^probability_")
        return answers.rename(columns=lambda name: name.removeprefix("probability_"))

    def save(self, path: str | PathLike[str]) -> None:
        save_predictor(self.predictor, Path(path))

    @property
    def scores(self) -> State:
        """For `validation` and, after `fit`, `test`: the `metric`, its `score` and `interval`, and all `scores`."""
        summary = self.predictor.summary
        return {part: summary[part] for part in ("validation", "test") if part in summary}

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The trials among which `fit` chose it, best first. It is empty for a model from a single run."""
        return pd.DataFrame(self.predictor.summary.get("leaderboard", []))

    def __repr__(self) -> str:
        return "\n".join(["thetalab.Model", *(f"  {name}: {text}" for name, text in self._facts().items())])

    def _repr_html_(self) -> str:
        cell = "style='text-align: left'"
        rows = (
            f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(text)}</td></tr>"
            for name, text in self._facts().items()
        )
        # The class keeps Jupyter from typesetting a column name that holds dollar signs.
        return f"<table class='tex2jax_ignore mathjax_ignore'><caption>thetalab.Model</caption>{''.join(rows)}</table>"

    def _facts(self) -> dict[str, str]:
        predictor = self.predictor
        shares = (
            pd.Series([each.weight for each in predictor.members])
            .groupby([each.name for each in predictor.members])
            .sum()
        )
        parts = ", ".join(
            f"{name} {share:.0%}" for name, share in shares.sort_values(ascending=False).items()
        )
        facts = {
            "predicts": f"{quoted(predictor.target.columns, 3)} ({predictor.target.task})",
            "from": f"{counted(len(predictor.columns), 'column')}: {quoted(predictor.columns, 4)}",
            "model": f"blend of {parts}" if len(shares) > 1 else str(shares.index[0]),
        }
        for part, card in self.scores.items():
            low, high = map(number, card["interval"])
            facts[part] = (
                f"{metric_label(card['metric'])} {number(card['score'])} ({low} to {high}) on {counted(card['rows'], 'row')}"
            )
        return facts

    def _read(self, rows: Rows, options: ReadOptions | None, keep: Sequence[str] = ()) -> Table:
        source = Path(rows) if isinstance(rows, str | PathLike) else rows
        if not (isinstance(source, Path) or is_table(source)):
            raise UserError(f"Give a DataFrame, an Arrow table or a path, not a {type(rows).__name__}.")
        table = read_like(
            source, self.predictor.formats, self.predictor.layout, options or _STOCK_OPTIONS, keep
        )
        for note in table.notes:
            log.warning(note)
        return table


def _index_of(rows: Rows) -> "pd.Index[Any] | None":
    return rows.index if isinstance(rows, pd.DataFrame) else None
