"""What `explain` and `drift` find, as plain values for programs and as text for people."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from thetalab.base.arrays import State
from thetalab.base.messages import printable
from thetalab.base.wording import number, quoted
from thetalab.data.target import Target
from thetalab.evaluation.options import metric_label
from thetalab.explain.coefficients import (
    Coefficient,
    coefficient_notes,
    coefficients,
    output_name,
    score_name,
)
from thetalab.predictor.explanation import Explanation, Importance
from thetalab.predictor.predictor import Predictor

_MOST_LINES, _LONGEST_CELL, _LINE = 30, 60, 100


class Findings(dict[str, Any]):
    """The dict that `--json` prints, which shows itself as the text that the command prints."""

    text = ""

    @classmethod
    def of(cls, values: State, paragraphs: Iterator[str]) -> "Findings":
        findings = cls(values)
        findings.text = printable("\n\n".join(paragraphs))
        return findings

    def __repr__(self) -> str:
        return self.text


def model_findings(predictor: Predictor) -> Findings:
    stored, theta, score = predictor.explanation, coefficients(predictor), score_name(predictor)
    values = {
        "metric": stored and stored.metric,
        "importance": [_importance_entry(each) for each in stored.importance] if stored else [],
        "effects": list(map(asdict, stored.effects)) if stored else [],
        "words": list(map(asdict, stored.words)) if stored else [],
        "score": score,
        "coefficients": [
            {key: value for key, value in vars(each).items() if value is not None} for each in theta
        ],
    }

    def paragraphs() -> Iterator[str]:
        if stored:
            yield from _explanation_text(stored, predictor.target)
        else:
            yield "This model has no stored importance. Train it again to get one."
        if theta:
            table = _coefficient_table(theta, predictor.target)
            yield f"Coefficients: {score} = intercept + Σ coefficient × feature\n{table}"
            yield from map(wrapped, coefficient_notes(predictor))

    return Findings.of(values, paragraphs())


def _importance_entry(importance: Importance) -> State:
    entry = asdict(importance) | {"matters": importance.matters}
    return {"stand_ins" if key == "correlated" else key: value for key, value in entry.items()}


def _explanation_text(explanation: Explanation, target: Target) -> Iterator[str]:
    rows = [
        [
            each.label,
            number(each.value),
            f"{number(each.low)} to {number(each.high)}",
            ", ".join(each.correlated),
        ]
        for each in explanation.importance
        if each.matters
    ]
    if rows:
        metric = metric_label(explanation.metric)
        yield (
            f"Importance: the rise in {metric} on unseen rows when a column is shuffled"
            + (", or a group (+)\n" if any(each.shuffled_with for each in explanation.importance) else "\n")
            + table_text(["Column", "Rise", "95% interval", "Correlated with"], rows)
        )
    if idle := [each for each in explanation.importance if not each.matters]:
        yield wrapped(f"Cannot be told from nothing: {quoted([each.column for each in idle], _MOST_LINES)}.")
    if covered := [
        f"{quoted([each.column])} (like {quoted(each.correlated, 2)})" for each in idle if each.correlated
    ]:
        yield wrapped(
            f"Of those, the model may lean on a correlated column instead of {', '.join(covered[:10])}."
        )
    if explanation.effects:
        yield "\n".join(
            [
                "Effects, with the other columns as they are unless named",
                *(f"  {each.sentence}" for each in explanation.effects),
            ]
        )
    for words in explanation.words:
        lines = (
            wrapped(f"  {way}: {', '.join(found)}") for way, found in (("up", words.up), ("down", words.down))
        )
        pushed = "the probability of " * (target.task != "regression") + output_name(target, words.output)
        yield "\n".join([f"Words of {quoted([words.column])} that push {pushed}", *lines])


def _coefficient_table(theta: Sequence[Coefficient], target: Target) -> str:
    def text(value: float | None) -> str:
        return "" if value is None else f"{value:.6g}"

    is_named = target.task != "regression" or len(target.labels) > 1
    rows = [
        [
            each.label,
            output_name(target, each.output) * is_named,
            text(each.value),
            text(each.standard_error),
            text(each.odds_ratio),
        ]
        for each in theta
        if not each.is_reference
    ]
    return table_text(["Feature", "For", "Coefficient", "Standard error", "Odds ratio"], rows)


def table_text(header: list[str], rows: list[list[str]]) -> str:
    """Aligned lines, without the columns that are empty."""
    shown = [
        [cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…" for cell in row]
        for row in rows[:_MOST_LINES]
    ]
    columns = [column for column in zip(header, *shown, strict=True) if any(column[1:])]
    padded = [[cell.replace("\n", " ").ljust(max(map(len, column))) for cell in column] for column in columns]
    lines = [f"  {'  '.join(cells)}".rstrip() for cells in zip(*padded, strict=True)]
    more = [f"  and {len(rows) - len(shown):,} more, which --json lists"] if len(rows) > len(shown) else []
    return "\n".join(lines + more)


def wrapped(text: str) -> str:
    return textwrap.fill(text, _LINE, subsequent_indent="    ")
