"""The model that `thetalab.fit` returns and `thetalab.load` opens."""

import html
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import pandas as pd

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, number, quoted
from thetalab.data.files.sources import table_source
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.plain_rows import name_index
from thetalab.data.reading import Table
from thetalab.evaluation.options import Metric, metric_label
from thetalab.features.shared_frame import shared
from thetalab.predictor import Predictor, save_predictor

if TYPE_CHECKING:
    from thetalab.explain.findings import Findings
    from thetalab.explain.reasons import Effort, Reasons

Rows: TypeAlias = Any
"""A pandas, Polars or Arrow table, or the path of a file."""

_STOCK_OPTIONS = ReadOptions()


class FittedModel:
    """It takes raw rows, with the columns that it was trained on."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(
        self,
        rows: Rows,
        *,
        interval: float | None = None,
        keep: Sequence[Hashable] = (),
        options: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """For each row, `prediction` in the labels' own type, then for classes `probability_<class>`.

        `interval=0.9` adds `low` and `high`, between which 90% of true values lie. With several targets the
        columns are `prediction_<target>` and so on.
        """
        table = self._read(rows, options, keep)
        return _beside(table.kept, self.predictor.predicted_columns(table.frame, interval), rows)

    def predict_proba(self, rows: Rows, *, options: ReadOptions | None = None) -> pd.DataFrame:
        """Each class's or label's probability, in a column of its name."""
        if self.predictor.target.task == "regression":
            raise UserError(
                "A regression model has no probabilities. predict(rows, interval=0.9) gives a range."
            )
        predictions = self.predict(rows, options=options).filter(regex="^probability_")
        return predictions.rename(columns=lambda name: name.removeprefix("probability_"))

    @overload
    def explain(self) -> "Findings": ...

    @overload
    def explain(
        self,
        rows: Rows,
        *,
        top: int | None = None,
        effort: "Effort" = "standard",
        keep: Sequence[Hashable] = (),
        options: ReadOptions | None = None,
    ) -> pd.DataFrame: ...

    def explain(
        self,
        rows: Rows = None,
        *,
        top: int | None = None,
        effort: "Effort" = "standard",
        keep: Sequence[Hashable] = (),
        options: ReadOptions | None = None,
    ) -> "Findings | pd.DataFrame":
        """A dict of the model's `importance`, `effects`, `words` and `coefficients`, or the reasons for rows.

        A row's `baseline` and `contribution_<column>` add up to its prediction, or for classes to the
        log-odds of the positive or the predicted one. `top=4` adds `reason_1` to `reason_4`, which name the
        columns that push most towards the predicted class, or for a number are largest in size. With
        `effort="thorough"`, a row gets as much sampling as it needs.
        """
        from thetalab.explain.findings import model_findings

        if rows is None and top is not None:
            raise UserError("top names the reasons for rows: explain(rows, top=4).")
        if rows is None:
            return model_findings(self.predictor)
        table = self._read(rows, options, keep)
        return _beside(table.kept, self._reasons.columns(table.frame, top, effort), rows)

    @cached_property
    def _reasons(self) -> "Reasons":
        from thetalab.explain.reasons import Reasons

        return Reasons(self.predictor)

    def evaluate(
        self,
        rows: Rows,
        *,
        by: Hashable | Sequence[Hashable] = (),
        metric: Metric | None = None,
        options: ReadOptions | None = None,
    ) -> State:
        """The scores of labelled rows, and of each group of `by`, as `evaluate --json` gives them."""
        from thetalab.monitor.evaluation import evaluate_table

        names = [str(each) for each in (by if isinstance(by, list | tuple | pd.Index) else [by])]
        found = evaluate_table(self.predictor, table_source(rows), options or _STOCK_OPTIONS, metric, names)
        for note in found.notes:
            log.warning(note)
        return found.to_json()

    def tables(self) -> dict[str, pd.DataFrame]:
        """An additive model's `intercept`, and the table of each column and pair. A row's entries add up."""
        from thetalab.explain.shapes import additive_shapes

        if not (shapes := additive_shapes(self.predictor)):
            raise UserError('Only one additive model is a sum of tables. Fit it with models=["additive"].')
        return shapes.frames()

    def drift(self, rows: Rows, *, options: ReadOptions | None = None) -> "Findings":
        """A dict of the columns that have `drifted` since training, and whether there is any `alarm`."""
        from thetalab.monitor import drift_findings, table_drift

        return drift_findings(table_drift(self.predictor, table_source(rows), options or _STOCK_OPTIONS))

    def save(self, path: str | PathLike[str]) -> None:
        save_predictor(self.predictor, Path(path))

    def export(
        self, path: str | PathLike[str], *, table: str | None = None, dialect: str | None = None
    ) -> float:
        """Write FILE.onnx, or FILE.sql for a `table` and a `dialect`, if it predicts as this model does.

        Gives the largest difference on the made-up rows that it was tried on.
        """
        from thetalab.export import export

        return export(self.predictor, Path(path), table, dialect)

    @property
    def scores(self) -> State:
        """For `validation` and, after `fit`, `test`: the `metric`, `score`, `interval` and all `scores`."""
        summary = self.predictor.summary
        return {part: summary[part] for part in ("validation", "test") if part in summary}

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The trials among which `fit` chose it, best first. It is empty for a model from a single run."""
        return pd.DataFrame(self.predictor.summary.get("leaderboard", []))

    def __repr__(self) -> str:
        return "\n".join(["thetalab model", *(f"  {name}: {text}" for name, text in self._facts().items())])

    def _repr_html_(self) -> str:
        cell = "style='text-align: left'"
        rows = (
            f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(text)}</td></tr>"
            for name, text in self._facts().items()
        )
        # The class keeps Jupyter from typesetting a column name that holds dollar signs.
        table = "<table class='tex2jax_ignore mathjax_ignore'>"
        return f"{table}<caption>thetalab model</caption>{''.join(rows)}</table>"

    def _facts(self) -> dict[str, str]:
        predictor = self.predictor
        shares: Counter[str] = Counter()
        for member in predictor.members:
            shares.update({member.name: member.weight})
        parts = ", ".join(f"{name} {share:.0%}" for name, share in shares.most_common())
        facts = {
            "predicts": f"{quoted(predictor.target.columns, 3)} ({predictor.target.task})",
            "from": f"{counted(len(predictor.columns), 'column')}: {quoted(predictor.columns, 4)}",
            "model": f"blend of {parts}" if len(shares) > 1 else predictor.members[0].name,
        }
        for part, card in self.scores.items():
            low, high = map(number, card["interval"])
            score = f"{metric_label(card['metric'])} {number(card['score'])}"
            facts[part] = f"{score} ({low} to {high}) on {counted(card['rows'], 'row')}"
        return facts

    def _read(self, rows: Rows, options: ReadOptions | None, keep: Sequence[Hashable] = ()) -> Table:
        """Typed as in training. What training never saw in them is logged."""
        predictor, keep = self.predictor, list(keep) if pd.api.types.is_list_like(keep) else [keep]
        table = read_like(
            table_source(rows), predictor.formats, predictor.layout, options or _STOCK_OPTIONS, keep
        )
        if len(predictor.members) > 1:
            table = replace(table, frame=shared(table.frame))
        for note in (*table.notes, *predictor.notes(table.frame)):
            log.warning(note)
        return table


def _beside(kept: "dict[Hashable, pd.Series[Any]]", columns: dict[str, Any], rows: Rows) -> pd.DataFrame:
    """The kept columns and then these, under the index of the rows if they have one."""
    frame = pd.DataFrame(dict(enumerate([*kept.values(), *columns.values()])), copy=False)
    frame.columns = name_index((*kept, *columns)).view()
    if isinstance(rows, pd.DataFrame):
        frame.index = rows.index
    return frame
