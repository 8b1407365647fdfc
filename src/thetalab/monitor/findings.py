"""What `drift` prints and returns."""

from collections.abc import Iterator
from dataclasses import asdict

from thetalab.base.arrays import State
from thetalab.base.wording import counted, number, quoted
from thetalab.evaluation.options import metric_label
from thetalab.explain.findings import Findings, table_text
from thetalab.monitor.drift import LEAST_ANSWER_SHIFT, ColumnDrift, Drift, ScoreCheck


def drift_findings(drift: Drift) -> Findings:
    def entry(each: ColumnDrift) -> State:
        return {"drifted": each.drifted, "size": each.size, "change": each.change}

    values = {
        "drifted": drift.drifted,
        "alarm": drift.alarm,
        "rows": drift.rows,
        "columns": [
            {"column": each.name, "kind": each.profile.kind, **entry(each), "reliance": each.reliance}
            for each in drift.columns
        ],
        "answers": [{"output": each.name, **entry(each)} for each in drift.answers],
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
        *(["the answers"] if drift.answers_drifted else []),
        *(["the score"] if drift.score and drift.score.worse else []),
    ]
    rows = counted(drift.rows, "row")
    return f"Drift found in {' and in '.join(found)}, on {rows}." if found else f"No drift found, on {rows}."


def drift_sentences(drift: Drift) -> list[str]:
    """On the answers and the score."""
    sentences = []
    if drift.answers:
        most = max(drift.answers, key=lambda each: (each.drifted, each.size))
        subject = f"The average answer for {quoted([most.name])}"
        if most.drifted:
            sentences.append(f"{subject} has drifted: {most.change}.")
        elif most.size < LEAST_ANSWER_SHIFT:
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
