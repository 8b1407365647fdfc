"""Results on standard output. Users' text is printed as it is, never as markup."""

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from thetalab.base.errors import UserError
from thetalab.base.messages import log, printable
from thetalab.base.wording import counted, number
from thetalab.config.composition import Composer
from thetalab.data.target import Target
from thetalab.evaluation.answers import Scorecard
from thetalab.evaluation.metrics import per_class
from thetalab.evaluation.options import Metric, metric_label
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.predictor.predictor import Predictor
from thetalab.report import content
from thetalab.report.gathering import REPORT_FILE, headline, marks_of, scores_of, standings_table, titles
from thetalab.selection.leaderboard import SHORT_ID, Leaderboard
from thetalab.selection.naming import describe, model_label
from thetalab.trial.result import Failure, Result, Trial

STANDINGS_SHOWN = 15

_STANDINGS_AFTER_FIT = 10
_SIGNS = {"best": "*", "tied": "=", "recommended": "<"}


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


def print_leaderboard(
    board: Leaderboard, most: int | None = STANDINGS_SHOWN, runs: int | None = None
) -> None:
    standings = board.top(most)
    table = standings_table(board, standings)
    signs = ("".join(_SIGNS[mark] for mark in marks_of(board, standing)) for standing in standings)
    print_table(
        ["", *table.header], ([sign, *row] for sign, row in zip(signs, table.rows, strict=True)), "settings"
    )
    if hidden := (runs or len(board.standings)) - len(standings):
        say(f"… and {hidden} more; `thetalab compare --all` lists them.")
    rows = len(board.best.result.val.answers.Y)
    pick = "chosen" if board.chosen else "recommended: the simplest close to the best"
    say(f"* best   = tied with it on these {rows:,} rows   < {pick}")


def print_recommendation(board: Leaderboard) -> None:
    if run_id := board.pick.run_id:
        say(f"\nTo adopt the {board.pick_name} run: thetalab promote {run_id[:SHORT_ID]}")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("Warning: %s", warning)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        log.info(note)


def print_headline(line: content.Headline, metric: Metric) -> None:
    low, high = map(number, line.interval)
    say(
        f"{line.part.capitalize()} {metric_label(metric)}: {number(line.score)} "
        f"(95% interval {low} to {high} on {counted(line.rows, 'row')}; "
        f"a constant answer gets {number(line.baseline)})"
    )


def print_scores(report: content.Report) -> None:
    if report.scores:
        _print_scores(report.scores, report.metric)


def _print_scores(scores: content.Scores, metric: Metric) -> None:
    parts = {"train": scores.train, "validation": scores.val} | ({"test": scores.test} if scores.test else {})
    names = [name for name in scores.val if name not in ("f1_macro", "f1_micro") or name == metric]
    rows = (
        [part, *(number(found[name]) if name in found else "–" for name in names)]
        for part, found in parts.items()
    )
    print_table(["", *names], rows)
    say()
    for line in scores.headlines:
        print_headline(line, metric)


def print_scorecard(card: Scorecard, metric: Metric, target: Target) -> None:
    print_headline(headline("new rows'", card, metric), metric)
    say()
    print_table(list(card.scores), [[number(value) for value in card.scores.values()]])
    if target.task != "regression":
        by_class = zip(
            target.classes or target.labels,
            *per_class(target.task, card.answers.Y, card.answers.decisions),
            strict=True,
        )
        say()
        rows = ([name, *map(number, scores), f"{support:,}"] for name, *scores, support in by_class)
        print_table(["class", "precision", "recall", "f1", "rows"], rows)


def print_verdict(report: content.Report) -> None:
    verdict = report.verdict
    say(f"\nVerdict: {verdict.headline}")
    more_data = {
        True: ["More rows would probably help."],
        False: ["More rows would not help much."],
        None: [],
    }
    for reason in (*verdict.reasons, *more_data[verdict.more_data_helps]):
        say(f"  {reason}")
    for why, command in report.advice:
        say(f"Next: {why}\n  {command}")


def print_trial(trial: Trial, composer: Composer) -> None:
    """What is known as soon as a single run is trained."""
    if isinstance(result := trial.outcome, Result):
        print_notes(result.notes)
        print_warnings([*result.leaks, *result.warnings, *result.evidence.notes])
        say("{}: {}\n".format(*titles(result, composer)))
        _print_scores(scores_of(result), result.metric)
        print_threshold(trial.predictor)


def print_published(trial: Trial, report: content.Report, path: Path, run_id: str | None) -> None:
    """The rest, once it is judged and logged."""
    outcome = trial.outcome
    if isinstance(outcome, Failure):
        raise UserError(outcome.message + "".join(f"\n{why}\n  {command}" for why, command in report.advice))
    said = (*outcome.leaks, *outcome.warnings, *outcome.evidence.notes)
    print_warnings(warning for warning in report.warnings if warning not in said)
    print_verdict(report)
    say(f"\nRun: {run_id or 'not logged yet'}\nReport: {shown(path)}")


def print_threshold(predictor: Predictor | None) -> None:
    if predictor and predictor.thresholds is not None and predictor.target.task == "binary":
        say(
            f"Threshold: it says {predictor.target.labels[0]!r} from a probability of {predictor.thresholds[0]:.3f}."
        )


def print_fit(
    board: Leaderboard,
    report: content.Report,
    predictor: Predictor,
    test_note: str,
    failures: Sequence[tuple[str, str]],
    out: Path,
) -> None:
    print_warnings([*report.warnings, *(f"{name} failed. {why}" for name, why in failures)])
    print_leaderboard(board, _STANDINGS_AFTER_FIT)
    say(f"\nChosen: {report.subtitle}")
    for line in report.scores.headlines if report.scores else ():
        print_headline(line, report.metric)
    print_threshold(predictor)
    say(test_note)
    print_verdict(report)
    others = {
        "single": ("best single model", board.best_single),
        "simplest": ("simplest that ties", board.simplest),
    }
    say()
    for flag, (what, standing) in others.items():
        if standing is not board.pick:
            say(
                f"The {what} is number {standing.rank}, {model_label(standing.result)}. --choose {flag} takes it."
            )
    model = shlex.quote(str(out / MODEL_FILE))
    say(f"The model is in {model}. The evidence: {out / REPORT_FILE}")
    say(f"To predict:\n  thetalab predict {model} NEW_ROWS.csv -o predictions.csv")


def rows_of(board: Leaderboard) -> str:
    config = board.pick.result.config
    return f"{config.data_name}, split {describe(config.settings['split'])}"


def shown(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
