"""The search behind `fit`: try every candidate, then refine only those that stay in the running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from thetalab.config.overrides import Overrides, grid
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate, Step
from thetalab.evaluation.options import merit
from thetalab.trial.result import Outcome, Result

Configure = Callable[[Overrides], Config]
RunTrials = Callable[[Sequence[Config]], dict[str, Outcome]]
"""Returns the outcomes by identity. A trial for which no time was left has none."""


@dataclass
class Contender:
    """A candidate, with the points of its ranges that were tried and what each gave."""

    candidate: Candidate
    tried: list[Overrides] = field(default_factory=list)
    results: list[tuple[Overrides, Result]] = field(default_factory=list)

    @property
    def best(self) -> tuple[Overrides, Result]:
        """Of equal scores the earliest, so that a plateau is not followed to its end."""
        return max(self.results, key=lambda found: merit(found[1].metric, found[1].score))

    @property
    def merit(self) -> float:
        _, result = self.best
        return merit(result.metric, result.score)

    def beyond_edges(self, steps: dict[str, Step]) -> list[Overrides]:
        """One step on from the best point, along each setting in which nothing further out was tried."""
        best, _ = self.best
        points = []
        for key in (key for key in self.candidate.ranges if key in steps):
            values, (low, high) = [point[key] for point in self.tried], steps[key].limits
            for edge, factor in ((min(values), 1 / steps[key].factor), (max(values), steps[key].factor)):
                if best[key] == edge and low <= (value := float(f"{edge * factor:.2g}")) <= high:
                    points.append(best | {key: value})
        return points


def search(
    candidates: Sequence[Candidate],
    survivors: Sequence[int],
    steps: dict[str, Step],
    configure: Configure,
    run: RunTrials,
) -> None:
    """`survivors` says how many candidates go on to each further round."""

    def play(plans: list[tuple[Contender, list[Overrides]]]) -> None:
        trials = [
            (contender, point, configure(contender.candidate.settings | point))
            for contender, points in plans
            for point in points
        ]
        outcomes = run([config for *_, config in trials]) if trials else {}
        for contender, point, config in trials:
            contender.tried.append(point)
            if isinstance(outcome := outcomes.get(config.identity), Result):
                contender.results.append((point, outcome))

    contenders = [Contender(candidate) for candidate in candidates]
    play([(contender, grid(contender.candidate.ranges)) for contender in contenders])
    for count in survivors:
        play([(contender, contender.beyond_edges(steps)) for contender in _hopeful(contenders)[:count]])
    finalists = _hopeful(contenders)[: max(survivors, default=1)]
    play([(each, [each.best[0] | each.candidate.finish]) for each in finalists if each.candidate.finish])


def _hopeful(contenders: Sequence[Contender]) -> list[Contender]:
    """Best first, without those that score below the leader's interval."""
    ranked = sorted((each for each in contenders if each.results), key=lambda each: -each.merit)
    if not ranked:
        return []
    _, leader = ranked[0].best
    floor = min(merit(leader.metric, score) for score in (leader.score, *leader.val.interval))
    return [contender for contender in ranked if contender.merit >= floor]
