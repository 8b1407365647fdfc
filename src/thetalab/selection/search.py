"""The search behind `fit`: try every candidate, then refine only those that stay in the running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from thetalab.config.overrides import Overrides, grid
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate, Step
from thetalab.evaluation.options import higher_is_better
from thetalab.experiment.result import Outcome, Result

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
        return max(self.results, key=lambda found: _merit(found[1], found[1].score))

    def beyond_edges(self, steps: dict[str, Step]) -> list[Overrides]:
        """One step on from the best point, along each setting in which nothing further out was tried."""
        best, _ = self.best
        points = []
        for key in self.candidate.ranges.keys() & steps.keys():
            values, (low, high) = [point[key] for point in self.tried], steps[key].limits
            for edge, factor in ((min(values), 1 / steps[key].factor), (max(values), steps[key].factor)):
                if best[key] == edge and low <= (value := float(f"{edge * factor:.2g}")) <= high:
                    points.append(best | {key: value})
        return sorted(points, key=lambda point: list(point.values()))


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
    finalists = [each for each in _hopeful(contenders)[: max(survivors, default=1)] if each.candidate.finish]
    play([(contender, [contender.best[0] | contender.candidate.finish]) for contender in finalists[:1]])


def _hopeful(contenders: Sequence[Contender]) -> list[Contender]:
    """Best first, without those whose interval lies wholly below the leader's."""
    scored = [(contender, contender.best[1]) for contender in contenders if contender.results]
    scored.sort(key=lambda found: -_merit(found[1], found[1].score))
    reach = [sorted(_merit(result, end) for end in result.val.interval) for _, result in scored]
    return [contender for (contender, _), (_, top) in zip(scored, reach, strict=True) if top >= reach[0][0]]


def _merit(result: Result, score: float) -> float:
    return score if higher_is_better(result.metric) else -score
