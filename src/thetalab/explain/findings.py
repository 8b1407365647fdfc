"""What `explain` and `drift` find, as plain values for programs and as text for people."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from thetalab.base.arrays import State
from thetalab.base.messages import printable
from thetalab.base.wording import number, quoted
from thetalab.data.target import Target
from thetalab.evaluation.options import metric_label
from thetalab.explain.coefficients import FIGURES, coefficient_notes, coefficients, output_name, score_name
from thetalab.explain.shapes import additive_shapes
from thetalab.predictor import Explanation, Predictor

_MOST_LINES, _LONGEST_CELL = 30, 60


class Findings(dict[str, Any]):
    """The dict that `--json` prints, which shows itself as the text that the command prints."""

    def __init__(self, values: State, paragraphs: Iterable[str]) -> None:
        super().__init__(values)
        self.text = printable("\n\n".join(filter(None, paragraphs)))

    def __repr__(self) -> str:
        return self.text


def model_findings(predictor: Predictor) -> Findings:
    stored, theta, target = predictor.explanation, coefficients(predictor), predictor.target
    values: State = {"metric": stored and stored.metric, "importance": [], "effects": [], "words": []}
    paragraphs = ["This model has no stored importance. Train it again to get one."]
    if stored:
        values |= {key: list(map(asdict, getattr(stored, key))) for key in ("importance", "effects", "words")}
        for entry, each in zip(values["importance"], stored.importance, strict=True):
            entry |= {"stand_ins": entry.pop("correlated"), "matters": each.matters}
        paragraphs = list(_explanation_text(stored, target))
    known = [{key: value for key, value in vars(each).items() if value is not None} for each in theta]
    if score := score_name(predictor):
        is_named = target.task != "regression" or len(target.labels) > 1
        rows = [
            [each.label, output_name(target, each.output) * is_named]
            + [f"{entry[key]:.6g}" if key in entry else "" for key in FIGURES]
            for each, entry in zip(theta, known, strict=True)
            if not each.is_reference
        ]
        table = table_text(["Feature", "For", *FIGURES.values()], rows)
        paragraphs.append(f"Coefficients: {score} = intercept + Σ coefficient × feature\n{table}")
        paragraphs += map(_wrapped, coefficient_notes(predictor))
    if shapes := additive_shapes(predictor):
        values["tables"] = shapes.plain()
        names = quoted((each.name for each in (*shapes.curves, *shapes.pairs)), _MOST_LINES)
        paragraphs.append(_wrapped(f"Tables, which --json gives in full: {names}. {shapes.recipe()}"))
    return Findings(values | {"score": score, "coefficients": known}, paragraphs)


def _explanation_text(explanation: Explanation, target: Target) -> Iterator[str]:
    rows, idle, like = [], [], []
    for each in explanation.ranked:
        if each.matters:
            ends = f"{number(each.low)} to {number(each.high)}"
            others = dict.fromkeys([*each.shuffled_with, *each.correlated])
            rows.append([each.label, number(each.value), ends, ", ".join(others)])
        else:
            idle += [each.column, *each.shuffled_with]
            others = dict.fromkeys(name for name in each.correlated if name not in each.shuffled_with)
            like += [f"{quoted([each.column])} (like {quoted(others, 2)})"] * bool(others)
    if rows:
        what = "a column" + ", or a group (+)," * any(each.shuffled_with for each in explanation.importance)
        rise = f"the rise in {metric_label(explanation.metric)} on held-out rows when {what} is shuffled"
        yield f"Importance: {rise}\n{table_text(['Column', 'Rise', '95% interval', 'Correlated with'], rows)}"
    if idle:
        yield _wrapped(f"No measurable effect: {quoted(idle, _MOST_LINES)}.")
    if like:
        yield _wrapped(f"The model may lean on a correlated column instead of {', '.join(like[:10])}.")
    if sentences := [effect.sentence for effect in explanation.effects]:
        yield "\n  ".join(["Effects, with the other columns as they are unless named", *sentences])
    for words in explanation.words:
        pushed = "the probability of " * (target.task != "regression") + output_name(target, words.output)
        lines = (_wrapped(f"  {way}: {', '.join(getattr(words, way))}") for way in ("up", "down"))
        yield "\n".join([f"Words of {quoted([words.column])} that push {pushed}", *lines])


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


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="    ")
