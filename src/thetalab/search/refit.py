"""The final model: the chosen config, learned from every row, with weights and thresholds of its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import number
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.evaluation.options import cost_metric, metric_label
from thetalab.evaluation.paired import paired_difference
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor.member import Member
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.parts import TEST, TRAIN, VAL
from thetalab.search.batches import Deadline, OutOfTimeError, failure_message
from thetalab.search.rare_thresholds import carried_over
from thetalab.training.cross_fit import Outputs, answer, fit_members, is_bagged, pooled
from thetalab.training.postprocess import combine, horizons_of
from thetalab.training.result import Result
from thetalab.training.scoring import answer_rows
from thetalab.training.workbench import Cut, Workbench

OUT_OF_TIME = "The budget ran out before the refit on all rows."

_EVERY_PART = (TRAIN, VAL, TEST)
# A table too long to cross-validate gets two models, each of which leaves out another tenth of the rows.
_FOLDS_OF_A_LONG_TABLE, _MODELS_OF_A_LONG_TABLE = 10, 2
# The final model is refused if it is surely worse than the judged one by this share of the score.
_TOLERANCE = 0.1
_CHECKED_ROWS = 1000


class RefitError(Exception):
    """The message says why the judged model should be shipped instead."""


@dataclass(frozen=True)
class Refit:
    predictor: Predictor
    answers: Predictions
    """Out of fold."""
    unseen: list[tuple[Predictor, Ints]]
    """Each fold's models, and the rows that they did not learn from."""


@dataclass(frozen=True)
class FoldFit:
    place: tuple[int, int]
    """Which of the configs, and which of the folds."""
    train: Ints
    member: Member
    held_out: Outputs | None
    """None for a fit to all rows."""


@dataclass(frozen=True)
class FoldJob:
    place: tuple[int, int]
    config: Config
    cut: Cut
    deadline: Deadline

    def __call__(self, bench: Workbench) -> FoldFit | RefitError:
        task = bench.dataset.target.task
        try:
            self.deadline.check()
            fold = bench.fold(self.config, self.cut)
            ((member, evidence),) = fit_members(
                [self.config],
                bench.dataset,
                fold.preprocessor,
                fold.train,
                self.deadline.check,
                self.place[1],
            )
        except OutOfTimeError:
            return RefitError(OUT_OF_TIME)
        except Exception as error:  # It is the largest fit of all, and the judged model is still there.
            return RefitError(f"The refit on all rows failed. {failure_message(error)}")
        if evidence.status == "diverged":
            return RefitError("The refit on all rows diverged.")
        return FoldFit(
            self.place, self.cut[0], member, answer(member, task, fold.val) if len(fold.val.rows) else None
        )


def fold_jobs(
    config: Config, judged: Result, dataset: Dataset, folds: int | None, deadline: Deadline
) -> list[FoldJob]:
    """For each member with weight, a fit to each fold of all rows, and without bagging one to them all."""
    members = [each for each, was in zip(config.members, judged.members, strict=True) if was.weight] or [
        config
    ]
    cuts, bagged = _cuts(config, dataset, folds)
    whole = [] if bagged else [(dataset.rows(*_EVERY_PART), np.arange(0))]
    return [
        FoldJob((at, fold), member, cut, deadline)
        for fold, cut in enumerate([*cuts, *whole])
        for at, member in enumerate(members)
    ]


def assemble(config: Config, judged: Result, dataset: Dataset, done: Sequence[FoldFit | RefitError]) -> Refit:
    """Raises RefitError unless every fit was made, and together they are as good as the judged model."""
    if failure := next((each for each in done if isinstance(each, RefitError)), None):
        raise failure
    fits = sorted((each for each in done if isinstance(each, FoldFit)), key=lambda fit: fit.place)
    by_config = [list(own) for _, own in groupby(fits, key=lambda fit: fit.place[0])]
    members = [[fit.member for fit in own if fit.held_out] for own in by_config]
    held_out = [[fit.held_out for fit in own if fit.held_out] for own in by_config]
    outputs = [pooled(own) for own in held_out]

    combination = combine(
        config,
        dataset,
        members,
        [each.values for each in outputs],
        outputs[0].rows,
        horizons_of(dataset, [(fit.train, fit.held_out.rows) for fit in by_config[0] if fit.held_out]),
    )
    predictor = combination.predictor
    unseen = [(predictor.of_fold(fold), each.rows) for fold, each in enumerate(held_out[0])]
    shares = [
        (own[-1], share) for own, share in zip(by_config, combination.shares.tolist(), strict=True) if share
    ]
    if not fits[-1].held_out:
        predictor = replace(
            predictor, members=tuple(replace(fit.member, weight=share, fold=None) for fit, share in shares)
        )
    if config.evaluation.threshold == "f1" and not config.evaluation.costs:
        predictor = replace(predictor, thresholds=carried_over(predictor, combination.answers, dataset))
    predictor = replace(
        predictor,
        trained_rows=TrainedRows.of(dataset, dataset.rows(*_EVERY_PART), predictor.columns),
        summary={
            "members": [
                {"model": fit.member.name, "weight": share} for fit, share in shares if config.members
            ]
        },
    )
    _check(judged, combination.answers, predictor, dataset)
    return Refit(predictor, combination.answers, unseen)


def _cuts(config: Config, dataset: Dataset, folds: int | None) -> tuple[Sequence[Cut], bool]:
    """The folds over all rows, and whether their models are the final one or only judge it."""
    seed, count = config.split.seed, config.evaluation.folds
    if count:
        with suppress(UserError):  # The table may have too few groups or times for more folds.
            return dataset.folds(folds or count, seed, _EVERY_PART), is_bagged(config)
        return dataset.folds(count, seed, _EVERY_PART), is_bagged(config)
    try:
        cuts = dataset.folds(_FOLDS_OF_A_LONG_TABLE, seed, _EVERY_PART)
    except UserError:
        return [(dataset.rows(TRAIN), dataset.rows(VAL, TEST))], False
    linear = not config.members and config.family(dataset.target.task).linear
    if config.split.name == "time" or linear:
        return cuts[-1:], False
    return cuts[:_MODELS_OF_A_LONG_TABLE], True


def _check(judged: Result, out_of_fold: Predictions, predictor: Predictor, dataset: Dataset) -> None:
    """On the judged model's validation rows, neither the final model nor its folds may do clearly worse."""
    before = judged.val.answers
    _, ours, theirs = np.intersect1d(out_of_fold.rows, before.rows, return_indices=True)
    sample = before.take(np.arange(0, len(before.rows), 1 + len(before.rows) // _CHECKED_ROWS))
    pairs = [(answer_rows(predictor, dataset, sample.rows), sample)]
    # Folds in time end at other dates than the judged ones did, which alone would make them differ.
    if dataset.times is None:
        pairs.append((out_of_fold.take(ours), before.take(theirs)))
    for final, validated in pairs:
        if not np.isfinite(final.outputs).all():
            raise RefitError("The refit on all rows gave answers that overflow.")
        for metric in dict.fromkeys([cost_metric(before.task), judged.metric]):
            found = paired_difference(metric, final, validated)
            if found.most_gain < -_TOLERANCE * max(
                abs(found.other_score), _TOLERANCE * abs(judged.val.baseline)
            ):
                raise RefitError(
                    f"Refitted on all rows, the model's {metric_label(metric)} went from "
                    f"{number(found.other_score)} to {number(found.score)}, so some test rows may be unsound."
                )
