"""What `drift` prints and returns."""

from collections.abc import Iterator
from dataclasses import asdict

from thetalab.base.arrays import State
from thetalab.base.wording import counted, number, quoted
from thetalab.evaluation.options import metric_label
from thetalab.explain.findings import Findings, table_text
from thetalab.monitor.drift import LEAST_SHIFT, ColumnDrift, Drift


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

    moved = [row[:1] + row[2:] for row in drift_table(drift) if row[1]]
    table = table_text(moved[0], moved[1:])
    return Findings(values, [drift_headline(drift), table, "\n".join(drift_sentences(drift))])


def drift_table(drift: Drift) -> list[list[str]]:
    """A header, and a line for each column."""
    lines = [["Column", "Verdict", "Rows moved", "Model's reliance", "Training → now"]]
    for each in drift.columns:
        reliance = "unknown" if each.reliance is None else f"{each.reliance:.0%}"
        lines.append([each.name, "drifted" * each.drifted, f"{each.size:.0%}", reliance, each.change])
    return lines


def drift_headline(drift: Drift) -> str:
    places = {
        f"{len(drift.drifted):,} of {counted(len(drift.columns), 'column')}": drift.drifted,
        "the predictions": any(each.drifted for each in drift.predictions),
        "the score": drift.score and drift.score.worse,
    }
    where, rows = " and in ".join(filter(places.get, places)), counted(drift.rows, "row")
    found = f"Drift found in {where}, on {rows}." if where else f"No drift found, on {rows}."
    if drift.incomplete:
        return f"{found + ' ' if where else ''}The check of the score is incomplete. {drift.incomplete}"
    return found if drift.score else f"{found} The score is not checked, since no new row has a target."


def drift_sentences(drift: Drift) -> Iterator[str]:
    """On the predictions and the score."""
    if most := max(drift.predictions, key=lambda each: (each.drifted, each.size), default=None):
        verb = "drifted" if most.drifted else "moved" + " too little to matter" * (most.size < LEAST_SHIFT)
        excuse = " That raises no alarm, since chance or the model's own trend in time can explain it."
        sentence = f"The average prediction for {quoted([most.name])} has {verb}: {most.change}."
        yield sentence + excuse * (verb == "moved")
    if check := drift.score:
        now, promised = (
            "{} ({} to {})".format(*map(number, [each["score"], *each["interval"]]))
            for each in (vars(check), check.promised)
        )
        verdict = "clearly worse" if check.worse else "not clearly worse"
        found = f"On {counted(check.rows, 'row')}, {metric_label(check.metric)} is {now}."
        yield f"{found} That is {verdict} than the {promised} of its {check.promised['part']} rows."
