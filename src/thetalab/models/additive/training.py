"""Fitting an additive model: its keys, and what held-out rows choose. `boosting.py` has the maths.

Curves alone are boosted first. Pairs are ranked by what those leave over, and the best are boosted with the
curves from the start. Each fold does all that by itself, so that its held-out rows are a fair judge of
whether pairs help, and of how many rounds to take.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.models.additive.binned_rows import BinnedRows, Pairs
from thetalab.models.additive.boosting import Round
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import PenaltySpec, WithLoss
from thetalab.models.support.evidence import Fit
from thetalab.models.support.request import FitRequest
from thetalab.models.support.stopping import judging_costs
from thetalab.models.support.values import positive, whole
from thetalab.optimizers import FitStatus

# A fifth of the rows is held out in turn, until enough have been. In time, only the latest are.
_PIECES, _ENOUGH_HELD_OUT = 5, 4000
_PATIENCE, _MORE_PATIENCE, _LEAST_GAIN = 10, 1.2, 1e-4
_ROWS_PER_PAIR, _USUAL_PAIRS = 500, (40, 60)


@dataclass(frozen=True)
class AdditiveSpec(WithLoss):
    name: str = "additive"
    rounds: int = whole(400)
    """The most rounds. Held-out rows choose how many are taken."""
    learning_rate: float = positive(0.1, most=1)
    bins: int = whole(128, least=2, most=1024)
    """About the most steps in a number's curve."""
    pairs: int | None = whole(None, least=0)
    """The most pairs. None is 40, and more on a long table."""


class _Fold(NamedTuple):
    rows: BinnedRows
    weights: Floats
    held_out_weights: Floats


class _Stop(NamedTuple):
    """Where a fold's boosting should stop, and the cost there on the rows that judge it."""

    cost: float
    rounds: int
    last: Round


class _Boosted(NamedTuple):
    pairs: Pairs
    stop: _Stop
    costs: Floats
    """(2, rounds): on the rows that it learned from, and on those that judge it."""
    status: FitStatus


Judges = Callable[[Floats], Floats]
"""From each fold's held-out cost, the cost that decides for each fold."""


def fit_additive(request: FitRequest[AdditiveSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    """Folds of the request's own rows make the choices together. The model then learns from every row."""
    for penalty in penalties:
        rows = BinnedRows(request, penalty.strength)
        pieces = rows.request.splitter.pieces(_PIECES, request.spec.seed)
        wanted = 1 if request.in_time else math.ceil(_ENOUGH_HELD_OUT * _PIECES / len(pieces))
        folds = [
            _Fold(rows, rows.weights * (pieces != piece), rows.weights * (pieces == piece))
            for piece in np.unique(pieces)[::-1][:wanted]
        ]
        (alone, *_), (chosen, *_) = _choose(folds, lambda costs: np.full_like(costs, costs.mean()))
        pairs = _best_pairs(rows, alone, rows.weights) if chosen.pairs else []
        rounds = rows.boost(pairs, rows.weights)
        for done in range(chosen.stop.rounds):
            request.on_step(done, chosen.stop.rounds)
            next(rounds)
        yield _fit(rows, chosen._replace(pairs=pairs, stop=chosen.stop._replace(last=next(rounds))))


def fit_additive_folds(requests: Sequence[FitRequest[AdditiveSpec]], penalty: PenaltySpec) -> list[Fit]:
    """The other folds' held-out rows choose for each fold."""
    own = [BinnedRows(request, penalty.strength) for request in requests]
    folds = [_Fold(rows, rows.weights, rows.held_out_weights) for rows in own]
    return list(map(_fit, own, _choose(folds, judging_costs)[1]))


def _choose(folds: Sequence[_Fold], judges: Judges) -> tuple[list[_Boosted], list[_Boosted]]:
    """For each fold its curves alone, and the better of those and its curves with pairs."""
    alone = _boost(folds, [[]] * len(folds), judges)
    pairs = [_best_pairs(fold.rows, own, fold.weights) for fold, own in zip(folds, alone, strict=True)]
    both = zip(alone, _boost(folds, pairs, judges) if any(pairs) else alone, strict=True)
    return alone, [min(two, key=lambda each: each.stop.cost) for two in both]


def _best_pairs(rows: BinnedRows, alone: _Boosted, weights: Floats) -> Pairs:
    most = rows.request.spec.pairs
    if most is None:
        most = int(np.clip(len(rows.request.examples) // _ROWS_PER_PAIR, *_USUAL_PAIRS))
    return rows.ranked_pairs(alone.stop.last, weights)[:most] if most else []


def _boost(folds: Sequence[_Fold], pairs: Sequence[Pairs], judges: Judges) -> list[_Boosted]:
    """Side by side, until no fold's judges see it improve."""
    request, loss = folds[0].rows.request, folds[0].rows.loss
    most = request.optimizer_spec.max_iter or request.spec.rounds
    runs = [fold.rows.boost(own, fold.weights) for fold, own in zip(folds, pairs, strict=True)]
    shares = [np.array([each / (each.sum() or 1) for each in fold[1:]], np.float32) for fold in folds]
    stops: dict[int, _Stop] = {}
    going, history = set(range(len(folds))), []
    for done, rounds in enumerate(islice(zip(*runs, strict=True), most + 1)):
        request.on_step(done, most)
        losses = (loss.evaluate(own.Z, fold.rows.Y)[0] for fold, own in zip(folds, rounds, strict=True))
        costs = np.array([own @ each for own, each in zip(shares, losses, strict=True)]).sum(
            axis=2, dtype=float
        )
        costs[:, 1] = judges(costs[:, 1])
        history.append(costs)
        # A fold that has stopped stays so, or its own held-out rows would decide how long it may look on.
        for at in sorted(going):
            if not done or costs[at, 1] < (1 - _LEAST_GAIN) * stops[at].cost:
                stops[at] = _Stop(costs[at, 1], done, rounds[at])
            elif done > _MORE_PATIENCE * stops[at].rounds + _PATIENCE:
                going.remove(at)
        if not going:
            break
    return [
        _Boosted(pairs[at], stops[at], own, "out_of_iterations" if at in going else "stopped_early")
        for at, own in enumerate(np.stack(history, axis=2))
    ]


def _fit(rows: BinnedRows, boosted: _Boosted) -> Fit:
    model, (costs, held_out_costs) = rows.model(boosted.pairs, boosted.stop.last), boosted.costs
    figures = {"rounds": boosted.stop.rounds, "pairs": len(model.pairs)}
    evidence = rows.request.own_evidence(boosted.status, costs.tolist(), **figures)
    return Fit(model, replace(evidence, held_out_history=held_out_costs))


def _remedies(spec: AdditiveSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    if spec.pairs == 0:
        yield Remedy("high_bias", "Add tables for pairs of columns.", {"model.pairs": 40})
    else:
        yield Remedy("high_variance", "Leave out the tables for pairs of columns.", {"model.pairs": 0})


FAMILIES = (
    Family(
        spec=AdditiveSpec,
        tasks=EVERY_TASK,
        fit=fit_additive,
        fit_folds=fit_additive_folds,
        flexibility=2.1,
        takes_monotone=True,
        one_model=True,
        default_optimizer=lambda task, spec, examples: "boosting",
        needs_l2=True,
        remedies=_remedies,
    ),
)
