"""The evaluate step: postprocess what was cross-fitted, and score it on the held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.diagnostics.leaks import find_leaks
from thetalab.diagnostics.reference import quick_features, quick_fit
from thetalab.diagnostics.repeats import repeat_warnings
from thetalab.evaluation.costs import row_costs
from thetalab.evaluation.options import Metric, deviance_of, metric_label
from thetalab.postprocess import threshold_notes
from thetalab.predictor import Predictor
from thetalab.resampling import TEST, TRAIN
from thetalab.training.cross_fit import CrossFit
from thetalab.training.finalize import profile_of
from thetalab.training.postprocess import Postprocessed, postprocess
from thetalab.training.result import BeforeCosts, BlendMember, Failure, Result, Trial
from thetalab.training.scoring import predict_rows, scorecard
from thetalab.training.totals import in_totals
from thetalab.training.workbench import Workbench


def evaluate(config: Config, fits: Sequence[CrossFit], bench: Workbench) -> Trial:
    """`fits` has one entry, or one for each member of a blend. The test rows are not touched."""
    if diverged := next((each.evidence for each in fits if each.evidence.status == "diverged"), None):
        return Trial(Failure(config.record, " ".join(diverged.notes) or "Training diverged.", diverged))
    dataset, task, scheme = bench.dataset, bench.dataset.target.task, bench.scheme(config)
    config.check_target(dataset.target)
    metric = config.metric(dataset.target)
    done = postprocess(config, dataset, fits, scheme)
    predictor, predictions, leader = done.predictor, done.out_of_fold, fits[int(done.blend.shares.argmax())]
    val = scorecard(predictions, metric, held_out_cost(fits, done), dataset, scheme.folds)
    warnings = threshold_notes(
        task, predictions.Y, predictions.outputs, config.evaluation, predictions.weights
    )
    if config.split.name in ("given", "time"):
        warnings[:0] = repeat_warnings(dataset, scheme.folds, predictor.columns, val, metric)
    seconds = [each.seconds for each in fits if each.seconds is not None]
    last_rows, evidence = scheme.folds[-1].train if scheme.whole is None else scheme.whole, leader.evidence
    if not evidence.stochastic:  # The costs of the others are in a unit of their own anyway.
        evidence = in_totals(evidence, config, dataset, last_rows)
    result = Result(
        config=config.record,
        model_name=config.model.name if config.members else leader.members[0].name,
        metric=metric,
        target=dataset.target,
        comparable=_comparable(config, dataset, predictions.rows),
        test_rows=digest(config.hashes["data"], dataset.frame.index.to_numpy()[dataset.rows(TEST)]),
        train_rows=leader.train_rows,
        features=leader.members[-1].preprocessor.width,
        complexity=_complexity(config, leader, done.blend.shares, dataset),
        members=_blend_members(config, fits, done),
        evidence=evidence,
        train=train_scores(fits, done, dataset, predictions.metrics),
        val=val,
        thresholds=[] if predictor.thresholds is None else predictor.thresholds.tolist(),
        quick_fit=bench.once(
            ("quick fit", repr(quick_features(config.features)), config.evaluation.folds, predictor.deviance),
            lambda: quick_fit(dataset, config.features, scheme.folds, predictor.deviance),
        ),
        before_costs=_before_costs(config, dataset, leader),
        leaks=bench.once(("leaks", *predictor.columns), lambda: _leaks(dataset, predictor)),
        warnings=warnings,
        notes=data_notes(dataset, predictor),
        seconds=sum(seconds) if seconds else None,
        shared=any(each.shared for each in fits),
    )
    rows = scheme.learned_rows
    trained_rows = bench.once(
        ("trained", len(rows), *predictor.columns), lambda: TrainedRows.of(dataset, rows, predictor.columns)
    )
    profile = profile_of(predictor, dataset, rows, bench.once)
    predictor = replace(predictor, trained_rows=trained_rows, profile=profile, summary=result.summary())
    return Trial(result, predictor, None if config.members else replace(leader, fold_members=()))


def data_notes(dataset: Dataset, predictor: Predictor) -> list[str]:
    """One fold may leave out a column that others read, so the member that reads the most speaks."""
    widest = max(predictor.members[::-1], key=lambda each: (len(each.preprocessor.formats), each.weight))
    return [*dataset.notes, *_exposure_notes(predictor), *widest.preprocessor.notes]


def _exposure_notes(predictor: Predictor) -> list[str]:
    if not (exposure := predictor.target.exposure):
        return []
    note = f"Predictions are totals, in proportion to {exposure.column!r}, which is no feature."
    if not predictor.deviance or predictor.deviance != deviance_of(exposure.loss or ""):
        return [note]
    kind = {"poisson": "counts", "gamma": "amounts above 0"}.get(exposure.loss or "", "amounts that may be 0")
    how = f"so it is judged by the {metric_label(predictor.deviance)}. model.loss sets another."
    return [f"{note} The target holds {kind}, {how}"]


def held_out_cost(fits: Sequence[CrossFit], done: Postprocessed) -> float:
    return fits[0].held_out.cost if _has_own_cost(fits, done) else done.out_of_fold.cost


def train_scores(
    fits: Sequence[CrossFit], done: Postprocessed, dataset: Dataset, metrics: Sequence[Metric]
) -> dict[str, float]:
    """The cost, and those of the metrics that are defined on the training rows."""
    predictor, rows = done.predictor, fits[0].seen.rows
    outputs = predictor.adjust(
        done.blend.average([each.seen.values for each in fits]), dataset.frame.iloc[rows]
    )
    seen = predict_rows(predictor, dataset, rows, outputs)
    found: dict[str, float] = {
        metric: value for metric in metrics if np.isfinite(value := seen.score(metric))
    }
    return {"cost": fits[0].seen.cost if _has_own_cost(fits, done) else seen.cost, **found}


def _has_own_cost(fits: Sequence[CrossFit], done: Postprocessed) -> bool:
    """A model's own loss, such as the hinge, is its cost only if nothing else shapes its outputs."""
    found, (fit, *others) = done.out_of_fold, fits
    return not (
        others or fit.members[0].target_scale or found.deviance or found.loss or found.exposure is not None
    )


def _comparable(config: Config, dataset: Dataset, val_rows: Ints) -> str:
    judged = [dataset.parts, dataset.Y, val_rows, dataset.frame.index.to_numpy()]
    judged += [] if dataset.weights is None else [dataset.weights]
    # Runs with other costs have another aim.
    aim = [dataset.target.task, *map(float, config.record.costs or ())]
    return digest(config.hashes["data"], *aim, *map(np.ascontiguousarray, judged))


def _complexity(config: Config, leader: CrossFit, shares: Floats, dataset: Dataset) -> tuple[float, ...]:
    if config.members:  # A blend is less simple than a model of any family.
        return 100.0, float(np.count_nonzero(shares))
    member = leader.members[-1]
    size = config.family(dataset.target.task).complexity(
        config.model, leader.evidence, member.preprocessor.width, len(dataset.target.labels)
    )
    return *size, -config.regularization.strength_in_force


def _blend_members(config: Config, fits: Sequence[CrossFit], done: Postprocessed) -> list[BlendMember]:
    if not config.members:
        return []
    alone = map(done.out_of_fold.totals, done.blend.in_target_units([fit.held_out.values for fit in fits]))
    return [
        BlendMember(
            fit.members[0].name,
            settings,
            float(share),
            replace(done.out_of_fold, outputs=outputs).cost,
            own.is_estimator,
        )
        for settings, own, fit, share, outputs in zip(
            getattr(config.model, "members", ()), config.members, fits, done.blend.shares, alone, strict=True
        )
    ]


def _leaks(dataset: Dataset, predictor: Predictor) -> list[str]:
    rows, columns = dataset.rows(TRAIN), predictor.per_exposure.columns
    frame, groups = dataset.frame[columns].iloc[rows], dataset.groups_of(rows)
    return [leak.message for leak in find_leaks(dataset.target.task, frame, dataset.Y[rows], groups=groups)]


def _before_costs(config: Config, dataset: Dataset, fit: CrossFit) -> BeforeCosts | None:
    """Costs only choose a threshold, so the verdict is on the model as it would be without them."""
    rule = config.evaluation
    if not rule.costs or rule.calibrate or config.members or getattr(config.model, "class_weight", None):
        return None
    rows, weights = fit.seen.rows, dataset.weights_of(fit.seen.rows)
    losses = row_costs(dataset.target.task, dataset.Y[rows], fit.seen.values, weights)
    return BeforeCosts(fit.held_out.values, float(np.average(losses, weights=weights)))
