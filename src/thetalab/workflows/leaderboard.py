"""Runs on the same rows in order of merit, with the ties marked and the simplest of those recommended."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from thetalab.base.arrays import State
from thetalab.base.wording import number
from thetalab.config.commands import flatten
from thetalab.config.overrides import Overrides
from thetalab.evaluation.comparison import compare, recommend
from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.evaluation.options import Metric, check_metric, metric_label
from thetalab.models.families import find_family
from thetalab.report.content import Mark, Table
from thetalab.trial.result import Result
from thetalab.workflows.naming import describe
from thetalab.workflows.review import review, rivals_among

SHORT_ID = 8


# The rows are the same however the file was named, and the curve is drawn after the fit.
_NO_DIFFERENCE = ("data.path", "evaluation.curve_points")


@dataclass(frozen=True)
class Standing:
    result: Result
    run_id: str | None
    rank: int
    settings: Overrides
    """Those that differ among the runs."""
    marks: tuple[Mark, ...]
    diagnosis: Diagnosis


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    standings: list[Standing]

    @property
    def best(self) -> Standing:
        return self.standings[0]

    @property
    def recommended(self) -> Standing:
        return next(standing for standing in self.standings if "recommended" in standing.marks)

    def top(self, count: int | None) -> list[Standing]:
        """The first few, and the recommended run wherever it stands."""
        return [s for s in self.standings if count is None or s.rank <= count or "recommended" in s.marks]

    def table(self, standings: Sequence[Standing]) -> Table:
        label = metric_label(self.metric)
        header = ["#", "run", "settings", f"train {label}", f"val {label}", "fit time", "verdict"]
        return Table(header, [self._row(standing) for standing in standings])

    def to_json(self) -> State:
        return {
            "metric": self.metric,
            "validation_rows": len(self.best.result.val.answers.Y),
            "best": self.best.run_id,
            "recommended": self.recommended.run_id,
            "runs": [self._entry(standing) for standing in self.standings],
        }

    def _row(self, standing: Standing) -> list[str]:
        result = standing.result
        # What is off or unset goes without saying, and would double the width of a search's table.
        settings = {
            key: value
            for key, value in standing.settings.items()
            if key != "model" and value is not False and value not in (None, [], {}, "plain")
        }
        scores = (part.get(self.metric) for part in (result.train, result.val.scores))
        return [
            str(standing.rank),
            (standing.run_id or "–")[:SHORT_ID],
            f"{result.model_name} {describe(settings).replace('features=', '')}".strip(),
            *("–" if score is None else number(score) for score in scores),
            "–" if result.seconds is None else _duration(result.seconds),
            "leak" if result.leaks else standing.diagnosis.verdict.replace("_", " "),
        ]

    def _entry(self, standing: Standing) -> State:
        result = standing.result
        return {
            "rank": standing.rank,
            "run_id": standing.run_id,
            "model": result.model_name,
            "settings": standing.settings,
            f"train_{self.metric}": result.train.get(self.metric),
            f"val_{self.metric}": result.val.scores.get(self.metric),
            "fit_seconds": result.seconds,
            "verdict": standing.diagnosis.verdict,
            "tied": bool(standing.marks),
            "recommended": "recommended" in standing.marks,
            "warnings": [*result.leaks, *result.warnings],
        }


def rank(results: Sequence[Result], run_ids: Mapping[str, str], metric: Metric | None = None) -> Leaderboard:
    """`results` share their validation rows; `run_ids` are by identity."""
    first = results[0]
    metric = metric or first.metric
    check_metric(metric, first.target.task)
    answers = [result.val.answers for result in results]
    comparison = compare(
        metric,
        first.target.task,
        answers[0].Y,
        [answer.outputs for answer in answers],
        [answer.decisions for answer in answers],
        groups=answers[0].groups,
    )
    complexities = [_complexity(result) for result in results]
    recommended = recommend(comparison, complexities)
    gaps = [math.inf if math.isnan(gap) else gap for gap in comparison.gaps]
    order = sorted(range(len(results)), key=lambda at: (gaps[at], complexities[at]))
    settings = differing_settings(results)
    standings = []
    for place, at in enumerate(order, start=1):
        result = results[at]
        marks: list[Mark] = ["best"] if place == 1 else ["tied"] if comparison.tied[at] else []
        marks += ["recommended"] if at == recommended else []
        diagnosis = review(result, rivals_among(result, results))
        run_id = run_ids.get(result.config.identity)
        standings.append(Standing(result, run_id, place, settings[at], tuple(marks), diagnosis))
    return Leaderboard(metric, standings)


def differing_settings(results: Sequence[Result]) -> list[Overrides]:
    """For each run, the settings in which some other run that has them differs."""
    flat = [flatten(result.config) | {"model": result.model_name} for result in results]
    first_seen = {key: value for settings in reversed(flat) for key, value in settings.items()}
    varied = {key for settings in flat for key, value in settings.items() if value != first_seen[key]}
    shown = varied.difference(_NO_DIFFERENCE)
    return [{key: value for key, value in settings.items() if key in shown} for settings in flat]


def _complexity(result: Result) -> tuple[float, ...]:
    """Simpler family, then fewer features (or units), then larger λ."""
    config, family = result.config, find_family(result.model_name)
    size = family.complexity(config.model, result.evidence, result.features, len(result.target.labels))
    return *size, -config.regularization.strength_in_force


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
