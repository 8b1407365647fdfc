"""What a model relies on, and where it goes most wrong, in the user's own columns."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.dataset import Dataset
from thetalab.data.splits.parts import VAL
from thetalab.evaluation.metrics import score
from thetalab.evaluation.options import Metric, merit
from thetalab.predictor.predictor import Predictor
from thetalab.report.content import Table
from thetalab.trial.result import Answers

_SHUFFLED_ROWS = 600
_SHUFFLED_COLUMNS = 40
_MISTAKES = 10
_SHOWN_COLUMNS = 5


def importances(predictor: Predictor, dataset: Dataset, metric: Metric) -> dict[str, float]:
    """How much worse the validation score gets when one column is shuffled, largest first."""
    random = np.random.default_rng(0)
    rows = dataset.rows(VAL)
    # A few rows are repeated, which averages over several shuffles.
    rows = np.resize(
        random.permutation(rows), max(1, _SHUFFLED_ROWS // len(rows)) * min(len(rows), _SHUFFLED_ROWS)
    )
    preprocessor, Y = predictor.preprocessor, dataset.Y[rows]
    encoded = preprocessor.encode(dataset.frame.iloc[rows])

    def merit_of(quantities: Floats, flags: Floats) -> float:
        outputs = predictor.model.predict(preprocessor.assemble(quantities, flags))
        value = score(metric, predictor.target.task, Y, outputs, predictor.decide(outputs))
        return merit(metric, value)

    def shuffled(values: Floats, span: slice, order: Ints) -> Floats:
        copy = values.copy()
        copy[:, span] = values[order, span]
        return copy

    def relevance(spans: list[slice]) -> float:
        values = np.hstack([part[:, span] for part, span in zip(encoded, spans, strict=True)])
        covariances = (values - values.mean(axis=0)).T @ (Y - Y.mean(axis=0))
        return float((np.abs(covariances).T / (values.std(axis=0) + np.finfo(float).tiny)).max(initial=0))

    columns = {name: spans for name, *spans in preprocessor.spans()}
    # In a very wide table, only the columns that follow the target most closely are tried.
    tried = sorted(columns, key=lambda name: -relevance(columns[name]))[:_SHUFFLED_COLUMNS]
    whole, losses = merit_of(*encoded), {}
    for name in tried:
        order = random.permutation(len(rows))
        parts = (shuffled(part, span, order) for part, span in zip(encoded, columns[name], strict=True))
        losses[name] = whole - merit_of(*parts)
    return {
        name: losses[name]
        for name in sorted(losses, key=lambda name: -losses[name])
        if np.isfinite(losses[name])
    }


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
