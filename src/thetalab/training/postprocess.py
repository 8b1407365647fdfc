"""From cross-fits to a predictor: all that is learned from their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.positions import union
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import require_scorable
from thetalab.postprocess import Bounds, Calibration, LogScale, TargetScale, cross_fitted_decisions, tune
from thetalab.postprocess.blend_weights import blend_weights
from thetalab.predictor import Member, Predictor
from thetalab.resampling import held_out_blocks, sample
from thetalab.training.cross_fit import CrossFit
from thetalab.training.schemes import Scheme

# A few weights and offsets are settled long before they have seen this many predictions.
_MOST_CELLS = 200_000
# With less than this share of its held-out error on its training rows, they cannot correct a model.
_MEMORISED = 0.5


@dataclass(frozen=True)
class Blend:
    """For each config: the way back to the target's units, and its weight."""

    scales: Sequence[TargetScale | None]
    shares: Floats

    def in_target_units(self, raw: Sequence[Floats]) -> list[Floats]:
        return [scale.corrected(own) if scale else own for scale, own in zip(self.scales, raw, strict=True)]

    def average(self, raw: Sequence[Floats]) -> Floats:
        pairs = zip(self.shares, self.in_target_units(raw), strict=True)
        first, *others = (share * own for share, own in pairs if share)
        total: Floats = sum(others, first)
        return total

    def weighted(self, members: Sequence[Sequence[Member]]) -> tuple[Member, ...]:
        """Each config's members share its weight."""
        return tuple(
            replace(member, target_scale=_corrected(member, scale), weight=float(share) / len(own))
            for scale, share, own in zip(self.scales, self.shares, members, strict=True)
            for member in own
            if share
        )


@dataclass(frozen=True)
class Postprocessed:
    predictor: Predictor
    blend: Blend
    out_of_fold: Predictions
    """Each row with the weights, calibration and threshold that the other rows give."""


def postprocess(config: Config, dataset: Dataset, fits: Sequence[CrossFit], scheme: Scheme) -> Postprocessed:
    """`fits` has the config's own cross-fit, or that of each member of its blend."""
    task, rule, rows = dataset.target.task, config.evaluation, fits[0].held_out.rows
    splitter = dataset.splitter.take(rows)
    Y, weights, units = dataset.Y[rows], dataset.weights_of(rows), splitter.units
    exposure, deviance = dataset.exposure_of(rows), config.deviance(dataset.target)
    if deviance:
        require_scorable(deviance, dataset.Y)
    raw, known = [fit.held_out.values for fit in fits], union(scheme.learned_rows, rows)
    class_weights = _class_weights(config, dataset, known)
    calibrated = task != "regression" and bool(
        rule.calibrate or config.members or rule.costs or class_weights is not None
    )

    relevance = splitter.recency * (1 if weights is None else weights)

    def learn(among: Ints) -> tuple[Blend, Calibration | None]:
        among = among[sample(len(among), max(1, _MOST_CELLS // Y.shape[1]))]
        own, counts = [each[among] for each in raw], relevance[among] / relevance[among].mean()
        scales = [
            _matched_scale(fit, dataset, scheme, rows[among], values, counts)
            for fit, values in zip(fits, own, strict=True)
        ]
        outputs = Blend(scales, np.ones(len(fits))).in_target_units(own)
        outputs = outputs if exposure is None else [exposure[among] * each for each in outputs]
        blend = Blend(scales, blend_weights(task, Y[among], outputs, counts, deviance))
        if not calibrated:
            return blend, None
        return blend, Calibration.fit(task, Y[among], blend.average(own), counts, class_weights)

    blend, calibration = learn(np.arange(len(rows)))
    predictor = Predictor(dataset.layout, dataset.target, blend.weighted([fit.members for fit in fits]))
    bounds = Bounds.fit(dataset, known, config.training.floor)
    predictor = replace(predictor, calibration=calibration, bounds=bounds, deviance=deviance)
    frame = dataset.frame[predictor.columns if bounds or exposure is not None else []].iloc[rows]
    judged = whole = predictor.adjust(blend.average(raw), frame)
    if len(rows) > 1 and (calibrated or len(fits) > 1 or any(blend.scales)):
        judged = np.empty_like(whole)
        for held in held_out_blocks(len(rows), units):
            others, calibration = learn(np.flatnonzero(~held))
            average = others.average([each[held] for each in raw])
            judged[held] = replace(predictor, calibration=calibration).adjust(average, frame[held])
    thresholds: Floats | None
    if task == "multiclass" and class_weights is not None and not rule.favour_rare:
        thresholds = 1 / class_weights[0]
        decisions = decide(task, judged, thresholds)
    else:
        thresholds = tune(task, Y, whole, rule, weights)
        decisions = cross_fitted_decisions(task, Y, judged, rule, groups=units, weights=weights)
    structure = units, weights, scheme.horizons(dataset.times), exposure, deviance, predictor.loss
    out_of_fold = Predictions(task, rows, Y, judged, decisions, *structure)
    return Postprocessed(replace(predictor, thresholds=thresholds), blend, out_of_fold)


def _matched_scale(
    fit: CrossFit, dataset: Dataset, scheme: Scheme, rows: Ints, values: Floats, counts: Floats
) -> TargetScale | None:
    """With the correction that suits these held-out predictions."""
    scale, rates = fit.members[-1].target_scale, dataset.per_exposure
    if scale is None:
        return None
    # The total of one small holdout is mostly luck, which every prediction would inherit.
    weights = np.ones(len(dataset.Y)) if dataset.weights is None else dataset.weights
    is_small = len(scheme.folds) == 1 and weights[fit.held_out.rows].sum() < weights[fit.seen.rows].sum()
    if isinstance(scale, LogScale) and is_small and dataset.times is None:
        seen, unseen = (
            scale.error(rates.Y[each.rows], each.values, weights[each.rows])
            for each in (fit.seen, fit.held_out)
        )
        if seen >= _MEMORISED * unseen:
            rows, values, counts = fit.seen.rows, fit.seen.values, weights[fit.seen.rows]
    counts = counts if dataset.exposure is None else counts * dataset.exposure[rows, 0]
    return scale.matched_to(rates.Y[rows], values, counts)


def _corrected(member: Member, matched: TargetScale | None) -> TargetScale | None:
    return member.target_scale and matched and member.target_scale.with_correction_of(matched)  # type: ignore[arg-type]


def _class_weights(config: Config, dataset: Dataset, rows: Ints) -> Floats | None:
    """Those that the model was trained with, for each label and class. Calibration takes them out again."""
    given = getattr(config.model, "class_weight", None)
    if given is None:
        return None
    shares = np.average(dataset.Y[rows], axis=0, weights=dataset.weights_of(rows))
    shares = shares[None] if dataset.target.task == "multiclass" else np.c_[1 - shares, shares]
    if given != "balanced":
        return np.broadcast_to(given, shares.shape)
    return np.asarray(1 / np.where(shares > 0, len(rows) * shares, 1))
