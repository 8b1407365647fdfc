"""What `evaluate` finds on new labelled rows: their scores, those of their groups, and the gains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from thetalab.base.arrays import State
from thetalab.base.messages import progress
from thetalab.base.workers import Workers
from thetalab.data.chunks import ChunkedTable, open_chunked
from thetalab.data.columns.formats import Expected
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.options import ReadOptions
from thetalab.evaluation.gains import gains
from thetalab.evaluation.groups import GroupScores, by_to_json, group_scores, scores_by, with_gini
from thetalab.evaluation.options import Metric, check_metric
from thetalab.evaluation.scorecard import LongScorecard, Scorecard
from thetalab.monitor.new_rows import NewRows, NewTable
from thetalab.predictor import Predictor

_THIS_PROCESS = Workers()


@dataclass(frozen=True)
class Evaluation:
    table: NewTable
    rows: NewRows
    """The card's predictions give their positions among these. Of a long table, they are a sample."""
    columns: pd.DataFrame
    """Those that the scores are given by, for the same rows."""
    metric: Metric
    card: Scorecard
    by: dict[str, list[GroupScores]]
    notes: list[str]

    def to_json(self) -> State:
        found = self.card.scored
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
    workers: Workers = _THIS_PROCESS,
) -> Evaluation:
    """`by` may name any columns of the table, whether or not the model reads them."""
    metric = metric or predictor.default_metric
    check_metric(metric, predictor.target.task)
    if not isinstance(source, Path):
        return _of_whole(NewTable.open(predictor, source, options), metric, by, workers)
    with open_chunked(source, Expected(predictor.layout), options) as chunked:
        table = NewTable(predictor, chunked.cells, options)
        return (
            _of_long(table, chunked, metric, by, workers)
            if chunked.long
            else _of_whole(table, metric, by, workers)
        )


def _of_long(
    table: NewTable, chunked: ChunkedTable, metric: Metric, by: Sequence[str], workers: Workers
) -> Evaluation:
    from thetalab.monitor.long_rows import LongRows

    found = LongRows(table.predictor, chunked, by, workers)
    with progress("Scoring", only_bar=True) as advance:
        card = LongScorecard.of_table(found.predictions(), found.sample, metric)
        groups: dict[str, list[GroupScores]] = {}
        for name in by:
            advance(1 + len(groups), 1 + len(by))
            groups[name] = [group_scores(group, own, metric) for group, own in found.groups(name)]
    return Evaluation(table, found.rows, found.columns, metric, card, groups, found.notes)


def _of_whole(table: NewTable, metric: Metric, by: Sequence[str], workers: Workers) -> Evaluation:
    rows = table.rows(labelled=True)
    columns = pd.DataFrame({name: table.column(name, rows.frame, "--by") for name in by}, rows.frame.index)
    card, notes = rows.scorecard(table.predictor, metric, workers)
    found = card.predictions
    groups = {name: scores_by(columns[name].iloc[found.rows], found, metric) for name in by}
    return Evaluation(table, rows, columns, metric, card, groups, notes)
