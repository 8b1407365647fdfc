"""Results on standard output. Users' text is printed as it is, never as markup.

`evaluate` and `compare` print too, so what only a training run needs is imported when one is printed.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from thetalab.base.errors import UserError
from thetalab.base.messages import log, printable
from thetalab.base.wording import counted, number, quoted
from thetalab.evaluation.balance import balance_notes
from thetalab.evaluation.groups import with_gini
from thetalab.evaluation.options import Metric, metric_label
from thetalab.report.content import words
from thetalab.report.content.scores import by_class_table, savings_of, score_table
from thetalab.report.content.standings import STANDINGS_SHOWN, standings_of

if TYPE_CHECKING:
    from thetalab.data.target import Target
    from thetalab.evaluation.scorecard import Scorecard
    from thetalab.report.content.parts import Report, TextTable
    from thetalab.selection import Leaderboard
    from thetalab.training import Trial

_STANDINGS_AFTER_FIT, _DRIVERS, _EFFECTS = 8, 5, 2
_WIDE = 110
_SIGNS = {"best": "*", "tied": "=", "recommended": "<", "chosen": "<"}


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], wrapping: str = "") -> None:
    columns = [Column(Text(name), overflow="fold", no_wrap=name != wrapping) for name in header]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_tables(tables: Iterable[TextTable]) -> None:
    for table in tables:
        say(f"\n{table.note}" if table.note else "")
        print_table(table.header, table.rows)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("Warning: %s", warning)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        log.info(note)


def print_leaderboard(
    board: Leaderboard, most: int | None = STANDINGS_SHOWN, runs: int | None = None
) -> None:
    """`runs` is how many there are, where the board holds only the leading ones."""
    standings = standings_of(board, most)
    table, signs = standings.table, ("".join(_SIGNS[mark] for mark in marks) for marks in standings.marks)
    # In a narrow window the model's description needs the room of the training score and the time.
    narrow = sys.stdout.isatty() and Console().width < _WIDE
    kept = [at for at, name in enumerate(table.header) if not (narrow and name.startswith(("train", "fit")))]
    header, *rows = ([row[at] for at in kept] for row in (table.header, *table.rows))
    print_table(["", *header], ([sign, *row] for sign, row in zip(signs, rows, strict=True)), "model")
    if hidden := (runs or len(board.standings)) - len(table.rows):
        say(f"… and {hidden} more; `thetalab compare --all` lists them.")
    count = len(board.best.result.val.predictions.Y)
    pick = "chosen" if board.chosen else "recommended: the simplest close to the best"
    say(f"* best by {metric_label(board.ranked_by)}   = tied with it on these {count:,} rows   < {pick}")


def print_recommendation(board: Leaderboard) -> None:
    if run_id := board.pick.run_id:
        say(f"\nTo adopt the {board.pick_name} run: thetalab promote {words.short_id(run_id)}")


def print_scores(report: Report) -> None:
    if report.cards:
        _print_scores(report.train, report.cards, report.metric)


def print_scorecard(card: Scorecard, metric: Metric, target: Target, costs: Sequence[float] | None) -> None:
    say(_headline("this table's", card, metric))
    _say_under([savings_of(costs, card.scored), *balance_notes(card.scored, target.columns)])
    say()
    scores = with_gini(target.task, card.scores)
    print_table(list(map(_heading, scores)), [list(map(number, scores.values()))])
    if target.task != "regression":
        table = by_class_table(target, card.scored)
        say()
        print_table(list(map(str.lower, table.header)), table.rows)


def print_trial(trial: Trial) -> None:
    """What is known as soon as a single run is trained."""
    from thetalab.explain.coefficients import short_theta
    from thetalab.report.content.procedure import threshold_rule, training_sentences
    from thetalab.training import Result

    result, predictor = trial.outcome, trial.predictor
    if not (isinstance(result, Result) and predictor):
        return
    target, config = result.target, result.config
    print_notes(result.notes)
    print_warnings([*result.leaks, *result.warnings])
    say(f"{words.title_of(target, config)}: {words.task_in_words(target)}")
    say(f"Model: {words.config_in_words(result.model_name, config)}")
    theta = short_theta(predictor)
    _say_under([*training_sentences(result), f"θ in the table's units: {theta}" if theta else ""])
    say()
    _print_scores(result.train, {"validation": result.val}, result.metric)
    rule = threshold_rule(result, predictor.thresholds)
    for line in filter(
        None, [rule and f"Threshold: {rule}", savings_of(config.costs, result.val.predictions)]
    ):
        say(line)


def print_published(trial: Trial, report: Report, path: Path, run_id: str | None) -> None:
    """The rest, once it is judged and logged."""
    from thetalab.training import Failure

    outcome = trial.outcome
    if isinstance(outcome, Failure):
        raise UserError(outcome.message + "".join(f"\n{why}\n  {command}" for why, command in report.advice))
    said = (*outcome.notes, *outcome.leaks, *outcome.warnings)
    print_notes(note for note in report.data_notes if note not in said)
    print_warnings(warning for warning in report.warnings if warning not in said)
    print_tables(report.by_tables)
    _say_under(report.cautions)
    _print_drivers(report)
    _print_verdict(report)
    _print_next_steps(report)
    say(f"\nRun: {run_id or 'not logged yet'}\nReport: {shown(path)}")


def print_search(board: Leaderboard, report: Report, path: Path, test_note: str = "") -> None:
    """After a sweep or a `fit`. It ends with the report's first screen, since the end stays in sight."""
    model, standings = report.model, report.standings
    assert model
    assert standings
    print_leaderboard(board, _STANDINGS_AFTER_FIT if board.chosen else STANDINGS_SHOWN)
    for offer in standings.alternatives:
        say(offer)
    print_tables(report.by_tables)
    _print_verdict(report)
    print_warnings(report.warnings)

    say(f"\n{board.pick_name.capitalize()}: {model.name}")
    _say_under([", ".join(f"{share:.0%} {kind}" for kind, share in model.shares), *model.notes])
    _say_under([model.rule and f"Threshold: {model.rule}", *map(": ".join, model.terms.items())])
    first, *others = (_headline(part, card, report.metric) for part, card in report.cards.items())
    say(f"\n{first}")
    _say_under([report.meaning, test_note, *others, _roc_auc(report.cards, report.metric), report.savings])
    _say_under(report.cautions)
    _print_drivers(report)
    _print_next_steps(report)
    say(f"\nReport: {shown(path)}")


def rows_of(board: Leaderboard) -> str:
    """What sets these runs' rows apart from those of another leaderboard."""
    config = board.pick.result.config
    split = {f"split.{key}": value for key, value in config.settings["split"].items()}
    split["evaluation.folds"] = config.get("evaluation.folds") or None
    return f"{config.data_name} ({words.settings_in_words(split)})"


def shown(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _say_under(lines: Iterable[str]) -> None:
    for line in filter(None, lines):
        say(f"  {line}")


def _headline(part: str, card: Scorecard, metric: Metric) -> str:
    low, high = map(number, card.interval)
    return (
        f"{part.capitalize()} {metric_label(metric)}: {number(card.scores[metric])} "
        f"(95% interval {low} to {high} on {counted(card.scored.count, 'row')}; "
        f"{card.baseline_name} gets {number(card.baseline)})"
    )


def _roc_auc(cards: Mapping[str, Scorecard], metric: Metric) -> str:
    """For two classes. F1 turns on the threshold, and this says how well the rows are ordered."""
    found = [
        f"{number(card.scores['roc_auc'])} on the {part} rows"
        for part, card in cards.items()
        if card.predictions.task == "binary" and "roc_auc" in card.scores
    ]
    return f"ROC AUC: {', '.join(found)} (chance gets 0.5)" if found and metric != "roc_auc" else ""


def _heading(name: str) -> str:
    """A score goes by the name that `--metric` takes, but cost would be read as money."""
    return metric_label(name) if name == "cost" else name


def _print_scores(train: Mapping[str, float], cards: Mapping[str, Scorecard], metric: Metric) -> None:
    table = score_table(train, cards)
    kept = [row for row in table.rows if row[0] not in ("f1_macro", "f1_micro") or row[0] == metric]
    names, *rows = zip(table.header, *kept, strict=True)
    print_table(list(map(_heading, names)), rows)
    say()
    for part, card in cards.items():
        say(_headline(part, card, metric))


def _print_verdict(report: Report) -> None:
    verdict = report.verdict
    say(f"\nVerdict: {verdict.headline}")
    _say_under(verdict.reasons)
    if verdict.more_data_helps is not None:
        say("  More rows would " + ("probably help." if verdict.more_data_helps else "not help much."))
    for why, command in report.advice:
        say(f"Next: {why}" + f"\n  {command}" * bool(command))


def _print_drivers(report: Report) -> None:
    if not (explanation := report.explanation):
        return
    columns = [each.column for each in explanation.drivers]
    say(f"\nWhat drives it: {quoted(columns, _DRIVERS) or 'no column has a measurable effect'}")
    _say_under(effect.sentence for effect in explanation.effects_of_drivers[:_EFFECTS])
    _say_under(
        f"In {each.column!r}, these words point most to {each.output!r}: {', '.join(each.up[:_DRIVERS])}."
        for each in explanation.words[:1]
        if each.up
    )


def _print_next_steps(report: Report) -> None:
    if report.next_steps:
        say("\nWhat to type next:")
        _say_under(command for _, command in report.next_steps)
