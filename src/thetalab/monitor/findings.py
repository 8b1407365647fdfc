"""What `drift` prints and returns: what has changed, what that costs, and what to do."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict

from thetalab.base.arrays import State
from thetalab.base.wording import counted, number, quoted
from thetalab.data.columns.values import value_text
from thetalab.evaluation.options import metric_label
from thetalab.explain.findings import Findings, table_text
from thetalab.monitor.column_drift import LEAST_SHIFT, ColumnDrift, times
from thetalab.monitor.drift import Drift
from thetalab.monitor.harm import Harm
from thetalab.monitor.score_check import Money, MoneyCheck, ScoreCheck

_MOST_NAMED = 5


def drift_findings(drift: Drift) -> Findings:
    def entry(each: ColumnDrift) -> State:
        return {"drifted": each.drifted, "size": each.size, "change": each.change}

    values = {
        "drifted": drift.drifted,
        "alarm": bool(drift.found or drift.incomplete),
        "incomplete": drift.incomplete,
        "rows": drift.rows,
        "columns": [
            {"column": each.name, "kind": each.before.kind, **entry(each)}
            | {"reliance": each.reliance, "factor": each.factor}
            for each in drift.columns
        ],
        "answers": [{"output": each.name, **entry(each)} for each in drift.predictions],
        "score": drift.score and asdict(drift.score) | {"worse": drift.score.worse},
        "harms": list(map(asdict, drift.harms)),
        "actions": list(drift_actions(drift)),
        "notes": drift.notes,
    }

    def paragraph(title: str, sentences: Iterator[str]) -> str:
        lines = [
            textwrap.fill(each, 110, initial_indent="  ", subsequent_indent="    ") for each in sentences
        ]
        return "\n".join([title, *lines]) if lines else ""

    moved = [row[:1] + row[2:] for row in drift_table(drift) if row[1]]
    paragraphs = [
        paragraph(costs_title(drift), drift_costs(drift)),
        paragraph("What to do", drift_actions(drift)),
    ]
    return Findings(values, [drift_headline(drift), table_text(moved[0], moved[1:]), *paragraphs])


def drift_table(drift: Drift) -> list[list[str]]:
    """A header, and a line for each column."""
    lines = [["Column", "Verdict", "Training → now", "Rows moved", "Model's reliance"]]
    for each in drift.columns:
        reliance = "unknown" if each.reliance is None else f"{each.reliance:.0%}"
        lines.append([each.name, "drifted" * each.drifted, each.change, f"{each.size:.0%}", reliance])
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
    return found if drift.score else f"{found} The score is not checked, since {drift.unchecked}."


def drift_changes(drift: Drift) -> Iterator[str]:
    """A sentence on each of the first columns that have drifted."""
    drifted = [each for each in drift.columns if each.drifted]
    for each in drifted[:_MOST_NAMED]:
        yield f"{quoted([each.name])}{' is' if each.change.startswith('about') else ':'} {each.change}."
    if rest := drift.drifted[_MOST_NAMED:]:
        yield f"These have drifted too: {quoted(rest)}."


def costs_title(drift: Drift) -> str:
    return "What it costs" if drift.found else "The predictions and the score"


def drift_costs(drift: Drift) -> Iterator[str]:
    """On the predictions and the score. A steady mean is no comfort where a column has drifted."""
    yield from map(_harm_sentence, drift.harms)
    if check := drift.score:
        yield _score_sentence(check, excuses=not drift.found)
        if check.money:
            yield _money_sentence(check.money, check.rows)
    if most := max(drift.predictions, key=lambda each: (each.drifted, each.size), default=None):
        subject = f"The average prediction for {quoted([most.name])}"
        if most.drifted:
            yield f"{subject} has drifted: {most.change}."
        elif not drift.found and most.size < LEAST_SHIFT:
            yield f"{subject} has moved too little to matter: {most.change}."
        elif not drift.found:
            excuse = "That raises no alarm, since chance or the model's own trend in time can explain it."
            yield f"{subject} has moved: {most.change}. {excuse}"


def _harm_sentence(harm: Harm) -> str:
    fault = "another unit" if harm.rescaled else "a fault in the data"
    about = "" if harm.rescaled else "about "
    effect = f"changes the decision for {about}{harm.change:.1%} of the rows"
    if harm.task == "regression":
        effect = f"moves a typical prediction by {about}{value_text(harm.change)}"
    source = "On the real targets" if harm.measured else "By the model's own estimate"
    text = f"If the change in {quoted(harm.columns, _MOST_NAMED)} is {fault}, it {effect}. {source}, "
    if not (harm.money and harm.money_undone):
        scores = f"{number(harm.score)} instead of {number(harm.score_undone)}"
        return f"{text}{metric_label(harm.metric)} is {scores}."
    now, undone = (value_text(harm.rows * each.model) for each in (harm.money, harm.money_undone))
    text += f"the mistakes on {counted(harm.rows, 'row')} cost {now} instead of {undone}"
    lost, saving = harm.money.model - harm.money_undone.model, harm.money_undone.saving
    if lost <= 0 or saving <= 0:
        return f"{text}."
    return f"{text}, which takes {'all' if lost >= saving else f'{lost / saving:.0%}'} of the model's saving."


def _score_sentence(check: ScoreCheck, excuses: bool) -> str:
    now, promised = (
        "{} ({} to {})".format(*map(number, [each["score"], *each["interval"]]))
        for each in (vars(check), check.promised)
    )
    found = f"On {counted(check.rows, 'row')}, {metric_label(check.metric)} is {now}"
    before = f"the {promised} of its {check.promised['part']} rows"
    if not (check.has_fallen or excuses):
        return f"{found}, against {before}."
    return f"{found}. That is {'not ' * (not check.has_fallen)}clearly worse than {before}."


def _money_sentence(check: MoneyCheck, rows: int) -> str:
    def against(money: Money) -> str:
        side = "less" if money.saving >= 0 else "more"
        other = "everyone" if money.everyone < money.no_one else "no one"
        saving = round(rows * abs(money.saving), 6)
        compared = f"{value_text(saving)} {side} than" if saving else "as much as"
        return f"{value_text(rows * money.model)}, which is {compared} flagging {other}"

    text = f"Its mistakes on these rows cost {against(check.now)}."
    if check.promised:
        text += f" On as many held-out rows they cost {against(check.promised)}."
    return text + " The rise is beyond chance." * check.worse


def drift_actions(drift: Drift) -> Iterator[str]:
    drifted = [each for each in drift.columns if each.drifted]
    for each in drifted:
        if each.factor:
            mend = f"{'divide' if each.factor > 1 else 'multiply'} it by {times(each.factor).split()[0]}"
            yield f"Check the unit of {quoted([each.name])}. If it has changed, {mend} and predict again."
    if missing := [each.name for each in drifted if each.missing_moved]:
        yield f"Find out why the share of missing values in {quoted(missing)} has changed."
    moved = [each for each in drifted if each.values_moved and not each.factor]
    if named := [each.name for each in moved if each.before.kind in ("category", "text")]:
        yield f"Check {quoted(named)} for new spellings of known values, and map any back before you predict."
    if numbers := [each.name for each in moved if each.before.kind not in ("category", "text")]:
        yield f"Check the unit of {quoted(numbers)}, the codes for missing values, and how they are measured."
    if drift.incomplete:
        yield "Give the targets as the training table wrote them, for all the rows, and run drift again."
    sound = "If the data are sound, " if drifted else "Check that the targets mean what they did. If so, "
    if drift.score and drift.score.worse:
        yield f"{sound}train again with recent rows."
    elif drift.found and drift.score:
        yield "If the data are sound, keep the model, and check its score again on more rows."
    elif drift.found:
        yield "If the data are sound, run drift on rows with targets, and train again if the score falls."
