"""The evaluate step: score fits on rows that they did not learn from, and make predictors of them."""

from collections.abc import Sequence

from thetalab.base.arrays import Floats, Mask, Task
from thetalab.base.wording import number
from thetalab.config.schema import Config
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.metrics import score, scores
from thetalab.evaluation.options import Metric, metric_label
from thetalab.evaluation.thresholds import threshold_notes, tune
from thetalab.models.fitting import Evidence, Fit
from thetalab.predictor.predictor import Predictor
from thetalab.trial.curves import with_curves
from thetalab.trial.prepared import Prepared
from thetalab.trial.result import Answers, Failure, Result, Scorecard, Trial, metric_of
from thetalab.trial.steps import OnStep, fit_configs
from thetalab.trial.threads import threads_for
from thetalab.trial.trained import Trained
from thetalab.trial.validating import validate


def evaluate(
    configs: Sequence[Config],
    prepared: Prepared,
    fits: Sequence[Trained],
    on_step: OnStep | None = None,
    *,
    curves: bool = True,
) -> list[Trial]:
    """A trial for each config, as `train` fitted them. The test rows are not touched."""
    if all(trained.evidence.status == "diverged" for trained in fits):
        return [_diverged(config, trained.evidence) for config, trained in zip(configs, fits, strict=True)]
    task, by_fold = prepared.matrices.task, [[Fit(trained.model, trained.evidence) for trained in fits]]
    if configs[0].evaluation.folds:
        by_fold = [fit_configs(configs, task, fold.train.X, fold.train.Y, on_step) for fold in prepared.folds]
    with threads_for(prepared.matrices.train.X):
        trials = [
            _trial(config, prepared, trained, fold_fits)
            for config, trained, *fold_fits in zip(configs, fits, *by_fold, strict=True)
        ]
    return with_curves(trials, prepared, on_step) if curves else trials


def _diverged(config: Config, evidence: Evidence) -> Trial:
    return Trial(Failure(config, " ".join(evidence.notes) or "Training diverged.", evidence))


def _trial(config: Config, prepared: Prepared, trained: Trained, fold_fits: Sequence[Fit]) -> Trial:
    for evidence in (trained.evidence, *(fit.evidence for fit in fold_fits)):
        if evidence.status == "diverged":
            return _diverged(config, evidence)
    dataset, train, rule = prepared.dataset, prepared.matrices.train, config.evaluation
    task = dataset.target.task
    metric = metric_of(config, task)

    answers, cost = validate([fit.model for fit in fold_fits], prepared, rule)
    Y, outputs = answers.Y, answers.outputs
    thresholds = tune(task, Y, outputs, rule)

    result = Result(
        config=config,
        target=dataset.target,
        comparable=prepared.comparable,
        test_rows=prepared.test_rows,
        train_rows=len(train.Y),
        features=train.X.shape[1],
        evidence=trained.evidence,
        train=_train_scores(task, trained, train.X, train.Y, thresholds),
        val=Scorecard.of(answers, metric, task, train.Y, cost),
        thresholds=[] if thresholds is None else thresholds.tolist(),
        curves=None,
        leaks=prepared.leaks,
        warnings=[
            *_repeats(metric, task, answers, prepared.repeated),
            *threshold_notes(task, Y, outputs, rule),
        ],
        notes=[*dataset.notes, *prepared.preprocessor.notes],
        seconds=trained.seconds,
        shared=trained.shared,
    )
    predictor = Predictor(dataset.layout, prepared.preprocessor, trained.model, dataset.target, thresholds)
    return Trial(result, predictor)


def _train_scores(
    task: Task, trained: Trained, X: Floats, Y: Floats, thresholds: Floats | None
) -> dict[str, float]:
    outputs = trained.model.predict(X)
    return {"cost": trained.model.cost(trained.model.scores(X), Y)} | scores(
        task, Y, outputs, decide(task, outputs, thresholds)
    )


def _repeats(metric: Metric, task: Task, answers: Answers, repeated: Mask) -> list[str]:
    if not repeated.any():
        return []
    found = f"{repeated.sum():,} of the {len(repeated):,} validation rows repeat a training row exactly."
    if repeated.all():
        return [f"{found} The scores say nothing about rows of any other kind."]
    judged = (answers.Y, answers.outputs, answers.decisions)
    without = score(metric, task, *(values[~repeated] for values in judged))
    whole = score(metric, task, *judged)
    return [f"{found} Without them, {metric_label(metric)} is {number(without)} rather than {number(whole)}."]
