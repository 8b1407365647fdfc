"""Where a model goes most wrong, in the user's own columns."""

import numpy as np
import pandas as pd

from thetalab.data.dataset import Dataset
from thetalab.evaluation.answers import Answers
from thetalab.predictor.predictor import Predictor
from thetalab.report.content import Table

_MISTAKES = 10
_SHOWN_COLUMNS = 5


def worst_mistakes(
    predictor: Predictor, dataset: Dataset, answers: Answers, columns: list[str]
) -> Table | None:
    """The rows that were missed by most, with their values in the first of these columns."""
    target = predictor.target
    misses = np.abs(answers.Y - answers.outputs)
    decisions = predictor.decide(answers.outputs)
    wrong = np.flatnonzero((decisions != answers.Y).any(axis=1))
    worst = wrong[np.argsort(-misses[wrong].sum(axis=1), kind="stable")][:_MISTAKES]
    if not len(worst):
        return None
    frame = dataset.frame.iloc[answers.rows[worst]]
    shown: list[tuple[str, object]] = [("row", frame.index)]
    if target.task == "multilabel":
        for title, flags in (("actual", answers.Y), ("predicted", decisions)):
            shown.append((title, [", ".join(np.array(target.labels)[row == 1]) for row in flags[worst]]))
    else:
        actual, predicted = (target.decode(values[worst]) for values in (answers.Y, decisions))
        for name in actual:
            shown += [(name, actual[name]), ("predicted", predicted[name])]
    if target.task in ("binary", "multiclass"):
        truth = np.where(
            answers.Y == 1, answers.outputs, 1 - answers.outputs if target.task == "binary" else 0
        )
        shown.append(("probability of the truth", truth[worst].sum(axis=1)))
    shown += [(name, frame[name]) for name in columns if name in frame.columns][:_SHOWN_COLUMNS]
    cells = [[_cell(value) for value in values] for _, values in shown]  # type: ignore[attr-defined]
    return Table([title for title, _ in shown], list(zip(*cells, strict=True)))


def _cell(value: object) -> str:
    if value is pd.NaT or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")
