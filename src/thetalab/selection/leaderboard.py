"""Runs on the same rows in order of merit, with the ties marked and one of them picked."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Literal

from thetalab.base.arrays import State
from thetalab.config.overrides import spell
from thetalab.config.record import Overrides
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.comparison import compare, recommend
from thetalab.evaluation.options import Metric, check_metric, default_metric
from thetalab.selection.review import review_all
from thetalab.training import Result

# The rows are the same however the file was named, and the curve is drawn after the fit.
NO_DIFFERENCE = {"data.path", "evaluation.curve_points", "model.members"}
ADDITIVE = "additive"


@dataclass(frozen=True)
class Standing:
    result: Result
    run_id: str | None
    rank: int
    settings: Overrides
    """Those that differ among the runs."""
    tied: bool
    """Whether these rows cannot tell it from the best."""
    diagnose: Callable[[], Diagnosis] = field(compare=False, repr=False)

    @property
    def diagnosis(self) -> Diagnosis:
        """It is worked out when first asked for, since a search ranks its trials before it needs any."""
        return self.diagnose()

    @property
    def is_linear(self) -> bool:
        return not self.result.members and self.result.family.linear

    @property
    def is_additive(self) -> bool:
        return self.result.model_name == ADDITIVE and not self.result.config.is_estimator

    @property
    def is_readable(self) -> bool:
        """Whether a person can read the whole model, from its coefficients or its curves."""
        return self.is_linear or self.is_additive


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    """The headline score."""
    ranked_by: Metric
    """The same, or the smoother log loss in `fit` and where mistakes have costs."""
    standings: list[Standing]
    simplest: Standing
    """Of the tied runs within one standard error of the best."""
    chosen: Standing | None = None
    """The run whose model `fit` wrote. Sweeps choose nothing, and only recommend."""

    @property
    def best(self) -> Standing:
        return self.standings[0]

    @property
    def best_single(self) -> Standing:
        return next((standing for standing in self.standings if not standing.result.members), self.best)

    @property
    def best_readable(self) -> Standing | None:
        return next((standing for standing in self.standings if standing.is_readable), None)

    @property
    def best_additive(self) -> Standing | None:
        return next((each for each in self.standings if each.is_additive), None)

    @property
    def pick(self) -> Standing:
        """The one run that the report is about, and that `promote` takes."""
        return self.chosen or self.simplest

    @property
    def pick_name(self) -> Literal["chosen", "recommended"]:
        return "chosen" if self.chosen else "recommended"

    def with_run_ids(self, run_ids: Mapping[str, str]) -> "Leaderboard":
        """`run_ids` are by identity."""
        named = [replace(each, run_id=run_ids.get(each.result.config.identity)) for each in self.standings]
        chosen = self.chosen and named[self.chosen.rank - 1]
        return replace(self, standings=named, simplest=named[self.simplest.rank - 1], chosen=chosen)

    def to_json(self) -> State:
        return {
            "metric": self.metric,
            "ranked_by": self.ranked_by,
            "validation_rows": len(self.best.result.val.predictions.Y),
            "best": self.best.run_id,
            "recommended": self.pick.run_id,
            "chosen": self.chosen and self.chosen.run_id,
            "best_single": self.best_single.run_id,
            "simplest": self.simplest.run_id,
            "runs": [self._entry(standing) for standing in self.standings],
        }

    def _entry(self, standing: Standing) -> State:
        result = standing.result
        return {
            "rank": standing.rank,
            "run_id": standing.run_id,
            "model": result.model_name,
            "settings": standing.settings,
            f"train_{self.metric}": result.train.get(self.metric),
            **{f"val_{name}": result.val.scores.get(name) for name in (self.metric, self.ranked_by)},
            "fit_seconds": result.seconds,
            "verdict": standing.diagnosis.verdict,
            "tied": standing.tied,
            "recommended": standing is self.pick,
            "warnings": [*result.leaks, *result.warnings],
        }


def rank(
    results: Sequence[Result],
    run_ids: Mapping[str, str],
    metric: Metric | None = None,
    *,
    by: Metric | None = None,
    chosen: str | None = None,
) -> Leaderboard:
    """`results` share their validation rows. `run_ids` are by identity, and `chosen` is one."""
    if not (by or metric or results[0].config.get("evaluation.metric")) and results[0].config.costs:
        by = "log_loss"  # Their thresholds do not aim at F1, and the best probabilities cost least.
    # Runs of different losses each have a deviance of their own, and share only the task's metrics.
    is_shared = all(results[0].metric in result.val.scores for result in results)
    metric = metric or (results[0].metric if is_shared else default_metric(results[0].target.task))
    check_metric(metric, results[0].target.task)
    comparison = compare(by or metric, [result.val.predictions for result in results])
    complexities, gaps = [result.complexity for result in results], comparison.gaps
    order = sorted(range(len(results)), key=lambda at: (gaps[at], complexities[at]))
    settings, diagnoses = _differing_settings(results), cache(partial(review_all, list(results)))

    def diagnose(at: int) -> Diagnosis:
        return diagnoses()[at]

    standings = {}
    for place, at in enumerate(order, start=1):
        run_id, tied = run_ids.get(results[at].config.identity), bool(comparison.tied[at])
        standings[at] = Standing(results[at], run_id, place, settings[at], tied, partial(diagnose, at))
    picked = next((each for each in standings.values() if each.result.config.identity == chosen), None)
    simplest = standings[recommend(comparison, complexities)]
    return Leaderboard(metric, by or metric, list(standings.values()), simplest, picked)


def _differing_settings(results: Sequence[Result]) -> list[Overrides]:
    """For each run, the settings in which another differs. A model's own are compared within that model."""
    flat = [result.settings for result in results]

    def peers(settings: Overrides, key: str) -> tuple[str, str]:
        return key, settings["model"] if key.startswith(("model.", "regularization.", "optimizer.")) else ""

    values = defaultdict(set)
    for each in flat:
        for key in each.keys() - NO_DIFFERENCE:
            values[peers(each, key)].add(spell(each[key]))
    # An estimator lists only the parameters that were given, so one that it lacks differs too.
    for each in (own for own, result in zip(flat, results, strict=True) if result.config.is_estimator):
        for (key, model), found in values.items():
            if model == each["model"] and key not in each:
                found.add("")
    return [{key: value for key, value in each.items() if len(values[peers(each, key)]) > 1} for each in flat]
