"""What `evaluate` finds on new labelled rows: their scores, those of their groups, and the gains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from thetalab.base.arrays import State
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.options import ReadOptions
from thetalab.evaluation.gains import gains
from thetalab.evaluation.groups import GroupScores, by_to_json, scores_by, with_gini
from thetalab.evaluation.options import Metric, check_metric
from thetalab.evaluation.scorecard import Scorecard
from thetalab.monitor.new_rows import NewRows, NewTable
from thetalab.predictor import Predictor


@dataclass(frozen=True)
class Evaluation:
    table: NewTable
    rows: NewRows
    """The card's predictions give their positions among these."""
    columns: pd.DataFrame
    """Those that the scores are given by, for the same rows."""
    metric: Metric
    card: Scorecard
    by: dict[str, list[GroupScores]]
    notes: list[str]

    def to_json(self) -> State:
        found = self.card.predictions
        summary = self.card.summary(self.metric) | {"scores": with_gini(found.task, self.card.scores)}
        if steps := gains(found):
            summary["gains"] = [each._asdict() for each in steps]
        return summary | by_to_json(self.by)


def evaluate_table(
    predictor: Predictor,
    source: Path | MemoryTable,
    options: ReadOptions,
    metric: Metric | None = None,
    by: Sequence[str] = (),
) -> Evaluation:
    """`by` may name any columns of the table, whether or not the model reads them."""
    metric = metric or predictor.default_metric
    check_metric(metric, predictor.target.task)
    table = NewTable.open(predictor, source, options)
    rows = table.rows(labelled=True)
    columns = pd.DataFrame({name: table.column(name, rows.frame, "--by") for name in by}, rows.frame.index)
    card, notes = rows.scorecard(predictor, metric)
    found = card.predictions
    groups = {name: scores_by(columns[name].iloc[found.rows], found, metric) for name in by}
    return Evaluation(table, rows, columns, metric, card, groups, notes)
