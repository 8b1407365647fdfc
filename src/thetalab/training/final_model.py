"""The final model: a config that was judged, cross-fitted and postprocessed again over every row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.wording import number
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.evaluation.confidence_intervals import paired_difference
from thetalab.evaluation.costs import mean_cost
from thetalab.evaluation.options import metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor import Predictor
from thetalab.resampling import sample
from thetalab.training.cross_fit import OnStep, RunJobs, cross_fit
from thetalab.training.finalize import finish, finish_trial
from thetalab.training.postprocess import postprocess
from thetalab.training.rare_thresholds import carried_over
from thetalab.training.result import BlendMember, Result, Trial
from thetalab.training.schemes import Scheme
from thetalab.training.scoring import predict_rows

# The final model is refused if it is surely worse than the judged one by this share of the loss.
_TOLERANCE = 0.1
_FAR_BEHIND = 1.5


@dataclass(frozen=True)
class FinalModel:
    predictor: Predictor
    out_of_fold: Predictions
    members: list[BlendMember]

    @classmethod
    def as_judged(cls, predictor: Predictor, judged: Result, dataset: Dataset) -> Self:
        """The trial's own model, for when no sound one can be had of all the rows."""
        return cls(finish_trial(predictor, judged, dataset), judged.val.predictions, judged.members)


def final_model(
    config: Config,
    trial: Trial,
    dataset: Dataset,
    scheme: Scheme,
    run: RunJobs,
    on_step: OnStep | None = None,
    sure_members: int = 0,
) -> FinalModel:
    """Raises UserError if it is clearly worse than the trial's model.

    A blend's first `sure_members` are refitted even if they had no weight, unless they are far behind, since
    more rows and folds often give them some.
    """
    judged = trial.outcome
    assert isinstance(judged, Result)
    least = min((each.val_cost for each in judged.members), default=0)
    kept = [
        (each, was)
        for at, (each, was) in enumerate(zip(config.members, judged.members, strict=True))
        if was.weight or (at < sure_members and len(scheme.folds) > 1 and was.val_cost <= _FAR_BEHIND * least)
    ]
    fits = cross_fit([[each] for each, _ in kept] or [[config]], scheme, run, on_step)
    if any(fit.evidence.status == "diverged" for fit in fits):
        raise UserError("Training diverged.")
    done = postprocess(config, dataset, fits, scheme)
    predictor, out_of_fold = done.predictor, done.out_of_fold
    if config.evaluation.threshold == "f1" and not config.evaluation.costs:
        predictor = replace(predictor, thresholds=carried_over(predictor, out_of_fold, dataset))
    _require_sound(trial, out_of_fold, predictor, dataset)
    unseen = [
        (
            replace(predictor, members=done.blend.weighted([[fit.fold_members[at]] for fit in fits])),
            fold.held_out,
        )
        for at, fold in enumerate(scheme.folds)
    ]
    predictor = replace(
        predictor, trained_rows=TrainedRows.of(dataset, scheme.learned_rows, predictor.columns)
    )
    members = [
        replace(was, weight=float(share)) for (_, was), share in zip(kept, done.blend.shares, strict=False)
    ]
    return FinalModel(finish(predictor, dataset, unseen, out_of_fold), out_of_fold, members)


def _require_sound(trial: Trial, out_of_fold: Predictions, predictor: Predictor, dataset: Dataset) -> None:
    """The test rows are all that is new to it, so it must not do clearly worse on the validation rows."""
    judged = trial.outcome
    assert isinstance(judged, Result)
    assert trial.predictor
    before = judged.val.predictions
    some = before.take(sample(len(before.rows), 1000))
    own = predict_rows(predictor, dataset, some.rows)
    if not np.isfinite(own.outputs).all():
        raise UserError("Its predictions overflow.")
    if dataset.times is not None:  # The latest rows may rightly draw a model away from the earlier ones.
        return
    _, ours, theirs = np.intersect1d(out_of_fold.rows, before.rows, return_indices=True)
    harm = _harm(out_of_fold.take(ours), before.take(theirs))
    # A row that both models get wrong, as for a typo, is not the test rows' doing.
    if not harm and _harm(own, some):
        harm = _harm(own, predict_rows(trial.predictor, dataset, some.rows))
    if harm:
        raise UserError(f"{harm}, so some test rows may be unsound.")


def _harm(final: Predictions, before: Predictions) -> str:
    """By the loss, since F1 on a few positives turns on each model's luck with its threshold."""
    metric = before.cost_metric
    found, constant = paired_difference(metric, final, before), mean_cost(before, before.mean_rate)
    if found.most_gain < -_TOLERANCE * max(found.other_score, _TOLERANCE * constant):
        return f"Its {metric_label(metric)} went from {number(found.other_score)} to {number(found.score)}"
    return ""
