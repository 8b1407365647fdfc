"""What `drift` prints and returns."""

from collections.abc import Iterator
from dataclasses import asdict

from thetalab.base.arrays import State
from thetalab.base.wording import counted, number, quoted
from thetalab.evaluation.options import metric_label
from thetalab.explain.findings import Findings, table_text
from thetalab.monitor.drift import LEAST_SHIFT, ColumnDrift, Drift
from thetalab.monitor.score_check import ScoreCheck


def drift_findings(drift: Drift) -> Findings:
    def entry(each: ColumnDrift) -> State:
        return {"drifted": each.drifted, "size": each.size, "change": each.change}

    values = {
        "drifted": drift.drifted,
        "alarm": bool(drift.found or drift.incomplete),
        "incomplete": drift.incomplete,
        "rows": drift.rows,
        "columns": [
            {"column": each.name, "kind": each.before.kind, **entry(each), "reliance": each.reliance}
            for each in drift.columns
        ],
        "answers": [{"output": each.name, **entry(each)} for each in drift.predictions],
        "score": drift.score and asdict(drift.score) | {"worse": drift.score.worse},
    }

    def paragraphs() -> Iterator[str]:
        yield drift_headline(drift)
        if moved := [each for each in drift.columns if each.drifted]:
            rows = [[each.name, f"{each.size:.0%}", reliance_text(each), each.change] for each in moved]
            yield table_text(["Column", "Rows moved", "Model's reliance", "Training → now"], rows)
        yield "\n".join(drift_sentences(drift))

    return Findings.of(values, paragraphs())


def drift_headline(drift: Drift) -> str:
    found = [
        *([f"{len(drift.drifted):,} of {counted(len(drift.columns), 'column')}"] if drift.drifted else []),
        *(["the predictions"] if any(each.drifted for each in drift.predictions) else []),
        *(["the score"] if drift.score and drift.score.worse else []),
    ]
    rows = counted(drift.rows, "row")
    headline = (
        f"Drift found in {' and in '.join(found)}, on {rows}." if found else f"No drift found, on {rows}."
    )
    if drift.incomplete:
        return f"{headline + ' ' if found else ''}The check of the score is incomplete. {drift.incomplete}"
    return headline if drift.score else f"{headline} The score is not checked, since no new row has a target."


def drift_sentences(drift: Drift) -> list[str]:
    """On the predictions and the score."""
    sentences = []
    if drift.predictions:
        most = max(drift.predictions, key=lambda each: (each.drifted, each.size))
        subject = f"The average prediction for {quoted([most.name])}"
        if most.drifted:
            sentences.append(f"{subject} has drifted: {most.change}.")
        elif most.size < LEAST_SHIFT:
            sentences.append(f"{subject} has moved too little to matter: {most.change}.")
        else:
            sentences.append(
                f"{subject} has moved: {most.change}. That raises no alarm, since chance or the model's "
                "own trend in time can explain it."
            )
    return [*sentences, _score_sentence(drift.score)] if drift.score else sentences


def reliance_text(column: ColumnDrift) -> str:
    return "unknown" if column.reliance is None else f"{column.reliance:.0%}"


def _score_sentence(check: ScoreCheck) -> str:
    now, promised = (
        f"{number(score)} ({number(low)} to {number(high)})"
        for score, (low, high) in (
            (check.score, check.interval),
            (check.promised["score"], check.promised["interval"]),
        )
    )
    verdict = "clearly worse" if check.worse else "not clearly worse"
    return (
        f"On {counted(check.rows, 'unseen row')}, {metric_label(check.metric)} is {now}. That is "
        f"{verdict} than the {promised} of its {check.promised['part']} rows."
    )
