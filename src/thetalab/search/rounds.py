"""The rounds of `fit`: try every candidate, then refine only those that stay in the running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from thetalab.config.overrides import grid
from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate, Extension
from thetalab.training import Outcome, Result

Configure = Callable[[Overrides], Config]
RunTrials = Callable[[Sequence[Config]], dict[str, Outcome]]
"""Returns the outcomes by identity. A trial for which no time was left has none."""

# A candidate with more than this many times the leader's error is not worth refining.
_HOPELESS = 1.5
# Nor is a range worth extending whose last step gained less than this share of the error.
_WORTHWHILE = 0.002


@dataclass
class Contender:
    """A candidate, with the points of its ranges that were tried and what each gave."""

    candidate: Candidate
    tried: list[Overrides] = field(default_factory=list)
    results: list[tuple[Overrides, Result]] = field(default_factory=list)

    @property
    def best(self) -> tuple[Overrides, Result]:
        """Of equal errors the earliest, so that a plateau is not followed to its end."""
        return min(self.results, key=lambda found: found[1].val_error)

    @property
    def error(self) -> float:
        return self.best[1].val_error

    @property
    def best_settings(self) -> Overrides:
        return self.candidate.settings | self.best[0]

    def beyond_edges(self, extensions: dict[str, Extension]) -> list[Overrides]:
        """One step on from the best point, along each setting in which nothing further out was tried."""
        best, _ = self.best
        _, *others = sorted(result.val_error for _, result in self.results)
        if others and others[0] <= (1 + _WORTHWHILE) * self.error:
            return []
        points = []
        for key in (key for key in self.candidate.ranges if key in extensions):
            values, factor = [point[key] for point in self.tried], extensions[key].factor
            low, high = extensions[key].limits
            for edge, step in ((min(values), 1 / factor), (max(values), factor)):
                if best[key] == edge and low <= (value := float(f"{edge * step:.2g}")) <= high:
                    points.append(best | {key: value})
        return points


def search(
    candidates: Sequence[Candidate],
    survivors: Sequence[int],
    extensions: dict[str, Extension],
    configure: Configure,
    run: RunTrials,
) -> list[Contender]:
    """Those that gave a result. `survivors` says how many candidates go on to each further round."""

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
        refinements = [
            (each, points) for each in _hopeful(contenders) if (points := each.beyond_edges(extensions))
        ]
        play(refinements[:count])
    finalists = _hopeful(contenders)[: max(survivors, default=1)]
    play([(each, [each.best[0] | each.candidate.finish]) for each in finalists if each.candidate.finish])
    return [contender for contender in contenders if contender.results]


def _hopeful(contenders: Sequence[Contender]) -> list[Contender]:
    ranked = sorted((each for each in contenders if each.results), key=lambda each: each.error)
    return [contender for contender in ranked if contender.error <= _HOPELESS * ranked[0].error]
