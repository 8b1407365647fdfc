"""The evaluate step: make a predictor of what was trained, and score it on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.diagnostics.leaks import find_leaks
from thetalab.diagnostics.reference import quick_fit
from thetalab.diagnostics.repeats import repeat_warnings
from thetalab.evaluation.costs import row_costs
from thetalab.evaluation.metrics import scores, task_cost
from thetalab.evaluation.options import default_metric
from thetalab.evaluation.predictions import Scorecard
from thetalab.models.families import find_family
from thetalab.postprocess.thresholds import threshold_notes
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.parts import TEST, TRAIN, VAL
from thetalab.training.cross_fit import Outputs, Training, is_bagged
from thetalab.training.finalize import profile_of
from thetalab.training.postprocess import Combination, average, combine, horizons_of
from thetalab.training.result import BeforeCosts, BlendMember, Failure, Result, Trial
from thetalab.training.workbench import Workbench

# A blend is less simple than a model of any family.
_BLEND_COMPLEXITY = 100.0


def evaluate(config: Config, trainings: Sequence[Training], bench: Workbench) -> Trial:
    """`trainings` has one entry, or one for each member of a blend. The test rows are not touched."""
    if diverged := next((each.evidence for each in trainings if each.evidence.status == "diverged"), None):
        return Trial(Failure(config.record, " ".join(diverged.notes) or "Training diverged.", diverged))
    dataset, task = bench.dataset, bench.dataset.target.task
    metric = config.evaluation.metric or default_metric(task)
    members, held_out = [each.members for each in trainings], [each.held_out.values for each in trainings]
    combination = combine(
        config,
        dataset,
        members,
        held_out,
        trainings[0].held_out.rows,
        horizons_of(dataset, bench.cuts(config)),
    )
    predictor, answers = combination.predictor, combination.answers
    leader = trainings[int(combination.shares.argmax())]

    # A model's own loss, such as the hinge, is its cost only while nothing else has a part in its outputs.
    cost = answers.cost if config.members else leader.held_out.cost
    val = Scorecard.of(answers, metric, dataset.Y[dataset.rows(TRAIN)], cost)
    seconds = [each.seconds for each in trainings if each.seconds is not None]
    result = Result(
        config=config.record,
        model_name=config.model.name if config.members else leader.members[0].name,
        metric=metric,
        target=dataset.target,
        comparable=_comparable(config, dataset, answers.rows),
        test_rows=digest(config.hashes["data"], dataset.frame.index.to_numpy()[dataset.rows(TEST)]),
        train_rows=leader.train_rows,
        features=leader.members[-1].preprocessor.width,
        complexity=_complexity(config, leader, combination.shares, dataset),
        members=_blend_members(config, trainings, combination.shares, dataset),
        evidence=leader.evidence,
        train=_train_scores(config, trainings, combination, dataset),
        val=val,
        thresholds=[] if predictor.thresholds is None else predictor.thresholds.tolist(),
        quick_fit=bench.once(
            ("quick fit", config.digest_of("features"), config.evaluation.folds),
            lambda: quick_fit(dataset, config.features, bench.cuts(config)),
        ),
        before_costs=before_costs(config, dataset, leader.held_out, leader.seen),
        leaks=_leaks(bench, predictor.columns),
        warnings=[
            *(
                repeat_warnings(dataset, bench.cuts(config), predictor.columns, val, metric)
                if config.split.name in ("given", "time")
                else []
            ),
            *threshold_notes(task, answers.Y, answers.outputs, config.evaluation, answers.weights),
        ],
        notes=[*dataset.notes, *leader.members[-1].preprocessor.notes],
        seconds=sum(seconds) if seconds else None,
        shared=any(each.shared for each in trainings),
    )
    return Trial(result, _finished(predictor, config, result, bench), None if config.members else leader)


def _finished(predictor: Predictor, config: Config, result: Result, bench: Workbench) -> Predictor:
    parts = (TRAIN, VAL) if is_bagged(config) else (TRAIN,)
    trained_rows = bench.once(
        ("trained", parts, *predictor.columns),
        lambda: TrainedRows.of(bench.dataset, bench.dataset.rows(*parts), predictor.columns),
    )
    profile = profile_of(predictor, bench.dataset, bench.dataset.rows(*parts), bench.once)
    return replace(predictor, trained_rows=trained_rows, profile=profile, summary=result.summary())


def _train_scores(
    config: Config, trainings: Sequence[Training], combination: Combination, dataset: Dataset
) -> dict[str, float]:
    predictor, rows, task = combination.predictor, trainings[0].seen.rows, dataset.target.task
    raw = average(combination.shares, [each.seen.values for each in trainings])
    outputs = predictor.adjust(raw, dataset.frame.iloc[rows])
    Y, weights = dataset.Y[rows], dataset.weights_of(rows)
    cost = task_cost(task, Y, outputs, weights) if config.members else trainings[0].seen.cost
    return {"cost": cost} | scores(task, Y, outputs, predictor.decide(outputs), weights)


def _comparable(config: Config, dataset: Dataset, val_rows: Ints) -> str:
    judged = [dataset.parts, dataset.Y, val_rows, dataset.frame.index.to_numpy()]
    judged += [] if dataset.weights is None else [dataset.weights]
    # Runs with other costs have another aim.
    aim = [dataset.target.task, *map(float, config.record.costs or ())]
    return digest(config.hashes["data"], *aim, *map(np.ascontiguousarray, judged))


def _complexity(config: Config, leader: Training, shares: Floats, dataset: Dataset) -> tuple[float, ...]:
    if config.members:
        return _BLEND_COMPLEXITY, float(np.count_nonzero(shares))
    member = leader.members[-1]
    size = find_family(member.name).complexity(
        config.model, leader.evidence, member.preprocessor.width, len(dataset.target.labels)
    )
    return *size, -config.regularization.strength_in_force


def _blend_members(
    config: Config, trainings: Sequence[Training], shares: Floats, dataset: Dataset
) -> list[BlendMember]:
    rows = trainings[0].held_out.rows
    judged = dataset.target.task, dataset.Y[rows]
    return [
        BlendMember(
            each.members[0].name,
            settings,
            float(share),
            task_cost(*judged, each.held_out.values, dataset.weights_of(rows)),
        )
        for settings, each, share in zip(
            getattr(config.model, "members", ()), trainings, shares, strict=False
        )
    ]


def _leaks(bench: Workbench, columns: list[str]) -> list[str]:
    def find() -> list[str]:
        dataset, rows = bench.dataset, bench.holdout[0]
        frame, groups = dataset.frame[columns].iloc[rows], dataset.groups_of(rows)
        return [
            leak.message for leak in find_leaks(dataset.target.task, frame, dataset.Y[rows], groups=groups)
        ]

    return bench.once(("leaks", *columns), find)


def before_costs(config: Config, dataset: Dataset, held_out: Outputs, seen: Outputs) -> BeforeCosts | None:
    """Costs only choose a threshold, so the verdict is on the model as it would be without them."""
    rule = config.evaluation
    if not rule.costs or rule.calibrate or config.members or getattr(config.model, "class_weight", None):
        return None
    weights = dataset.weights_of(seen.rows)
    return BeforeCosts(
        held_out.values,
        float(
            np.average(
                row_costs(dataset.target.task, dataset.Y[seen.rows], seen.values, weights), weights=weights
            )
        ),
    )
