"""Results on standard output. Users' text is printed as it is, never as markup."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, number
from thetalab.data.target import Target
from thetalab.evaluation.metrics import per_class
from thetalab.evaluation.options import Metric, metric_label
from thetalab.report import content
from thetalab.trial.result import Failure, Scorecard
from thetalab.workflows.leaderboard import SHORT_ID, Leaderboard
from thetalab.workflows.naming import data_name, describe
from thetalab.workflows.reporting import headline
from thetalab.workflows.run import Published

STANDINGS_SHOWN = 15

_SIGNS = {"best": "*", "tied": "=", "recommended": "<"}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], wrapping: str = "") -> None:
    columns = [Column(Text(name), overflow="fold", no_wrap=name != wrapping) for name in header]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_leaderboard(board: Leaderboard, most: int | None = STANDINGS_SHOWN) -> None:
    standings = board.top(most)
    table = board.table(standings)
    signs = ("".join(_SIGNS[mark] for mark in standing.marks) for standing in standings)
    print_table(
        ["", *table.header], ([sign, *row] for sign, row in zip(signs, table.rows, strict=True)), "settings"
    )
    if hidden := len(board.standings) - len(standings):
        print(f"… and {hidden} more; `thetalab compare --all` lists them.")
    rows = len(board.best.result.val.answers.Y)
    print(f"* best   = tied with it on these {rows:,} rows   < recommended: the simplest close to the best")


def print_recommendation(board: Leaderboard) -> None:
    if run_id := board.recommended.run_id:
        print(f"\nTo adopt the recommended run and score the test rows: thetalab promote {run_id[:SHORT_ID]}")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("Warning: %s", warning)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        log.info(note)


def print_headline(line: content.Headline, metric: Metric) -> None:
    low, high = map(number, line.interval)
    print(
        f"{line.part.capitalize()} {metric_label(metric)}: {number(line.score)} "
        f"(95% interval {low} to {high} on {counted(line.rows, 'row')}; "
        f"a constant answer gets {number(line.baseline)})"
    )


def print_scores(report: content.Report) -> None:
    if scores := report.scores:
        parts = {"train": scores.train, "validation": scores.val} | (
            {"test": scores.test} if scores.test else {}
        )
        names = [name for name in scores.val if name not in ("f1_macro", "f1_micro") or name == report.metric]
        rows = (
            [part, *(number(found[name]) if name in found else "–" for name in names)]
            for part, found in parts.items()
        )
        print_table(["", *names], rows)
        print()
        print_headlines(report)


def print_headlines(report: content.Report) -> None:
    for line in report.scores.headlines if report.scores else ():
        print_headline(line, report.metric)


def print_scorecard(card: Scorecard, metric: Metric, target: Target) -> None:
    print_headline(headline("new rows'", card, metric), metric)
    print()
    print_table(list(card.scores), [[number(value) for value in card.scores.values()]])
    if target.task != "regression":
        by_class = zip(
            target.classes or target.labels,
            *per_class(target.task, card.answers.Y, card.answers.decisions),
            strict=True,
        )
        print()
        rows = ([name, *map(number, scores), f"{support:,}"] for name, *scores, support in by_class)
        print_table(["class", "precision", "recall", "f1", "rows"], rows)


def print_verdict(report: content.Report) -> None:
    verdict = report.verdict
    print(f"\nVerdict: {verdict.headline}")
    more_data = {
        True: ["More rows would probably help."],
        False: ["More rows would not help much."],
        None: [],
    }
    for reason in (*verdict.reasons, *more_data[verdict.more_data_helps]):
        print(f"  {reason}")
    for why, command in report.advice:
        print(f"Next: {why}\n  {command}")


def print_run(published: Published) -> None:
    report, outcome = published.report, published.outcome
    if isinstance(outcome, Failure):
        raise UserError(outcome.message + "".join(f"\n{why}\n  {command}" for why, command in report.advice))
    print_notes(report.data_notes)
    print_warnings(report.warnings)
    print(f"{report.title}: {report.subtitle}\n")
    print_scores(report)
    print_verdict(report)
    print(f"\nRun: {published.run_id or 'not logged yet'}\nReport: {shown(published.path)}")


def rows_of(board: Leaderboard) -> str:
    config = board.best.result.config
    return f"{data_name(config)}, split {describe(config.settings['split'])}"


def shown(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
