"""The diagnosis of each run, in the light of the other runs on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.wording import counted, number
from thetalab.config.commands import params_of
from thetalab.diagnostics.bias_variance import (
    Figures,
    Reference,
    WantedScore,
    as_reference,
    diagnose_fit,
    is_thin,
)
from thetalab.diagnostics.cost_history import diagnose_training
from thetalab.diagnostics.diagnosis import Diagnosis, TriedRun
from thetalab.diagnostics.learning_curves import describe_doubling, last_doubling, more_rows_help
from thetalab.selection.paths import in_order_of_strength
from thetalab.training import Failure, Outcome, Result

# A model whose training cost is below this share of other rows' has all but memorised its own.
_MEMORISED = 0.15


def review(outcome: Outcome) -> Diagnosis:
    """Of a trial on its own that was trained, be it only until it diverged."""
    if isinstance(outcome, Failure):
        assert outcome.evidence
        diverged = diagnose_training(outcome.evidence)
        assert diverged
        return diverged
    return review_all([outcome])[0]


def review_all(results: Sequence[Result]) -> list[Diagnosis]:
    """Each against its quick fit and the best of the others. They share their validation rows."""
    alone = [_figures(result) for result in results]
    best_first = sorted(range(len(results)), key=lambda at: alone[at].val_cost)

    terms = [(result.leaks, result.cost_metric) for result in results]

    def with_best_other(at: int) -> Figures:
        # A run that sees a leak which another does not, or has another loss, sets it no fair mark.
        fair = (other for other in best_first if other != at and terms[other] == terms[at])
        if (other := next(fair, None)) is None:
            return alone[at]
        references = [*alone[at].references, _best_other(results[other], alone[other])]
        return replace(alone[at], references=references)

    found = [diagnose_fit(with_best_other(at)) for at in range(len(results))]
    found = in_order_of_strength(results, [each.val_cost for each in alone], found)
    tried = [TriedRun(params_of(result.config), result.val.scores) for result in results]
    return [replace(_completed(*each), tried=tried) for each in zip(results, alone, found, strict=True)]


def _figures(result: Result) -> Figures:
    predictions, train_cost = (
        result.val.predictions,
        result.train.get(result.cost_metric, np.nan),
    )
    if result.before_costs:
        outputs, train_cost = result.before_costs
        predictions = replace(predictions, outputs=outputs)
    constant, references = predictions.mean_rate, []
    if quick := result.quick_fit:
        order = np.argsort(predictions.rows)
        positions = order[np.searchsorted(predictions.rows, quick.rows, sorter=order)]
        constant = quick.constant
        references = [Reference("A quick flexible fit", positions, quick.row_costs, quick.train_cost)]
    linear = not result.members and result.family.linear
    memorised = result.train["cost"] < _MEMORISED * result.val.scores["cost"]
    pattern = bool(quick and quick.found_pattern)
    return Figures(predictions, train_cost, constant, linear, memorised, references, _target(result), pattern)


def _target(result: Result) -> WantedScore | None:
    if (wanted := result.config.get("evaluation.target_score")) is None:
        return None
    return WantedScore(
        result.metric, wanted, result.train.get(result.metric, np.nan), result.score, result.val.interval
    )


def _best_other(result: Result, figures: Figures) -> Reference:
    train_cost = figures.train_cost
    # Trees and kernels fit their own rows closely by design. The quick fit shows what an ordinary gap is.
    if (quick := result.quick_fit) and (quick_cost := quick.row_costs.mean()):
        train_cost = max(train_cost, figures.val_cost * quick.train_cost / quick_cost)
    return as_reference("The best other run", figures.predictions, train_cost)


def _completed(result: Result, figures: Figures, found: Diagnosis) -> Diagnosis:
    """Trouble in training comes first: until the cost is at its minimum, the scores say little."""
    if found.verdict == "too_few_rows":
        return replace(found, more_data_helps=True)
    if trouble := diagnose_training(result.evidence):
        if trouble.verdict != "not_converged" or not _past_mending(figures, found):
            return trouble
        found = replace(found, reasons=(*found.reasons, trouble.reasons[0]))
    doubling = last_doubling(result.curves.get(result.cost_metric), figures.constant_cost)
    curve = [describe_doubling(doubling, figures.cost_name, _part_with_curve(result))] if doubling else []
    thin = is_thin(figures.predictions)
    helps = more_rows_help(found.verdict, figures, doubling)
    return replace(
        found,
        reasons=(_describe_costs(result, figures), *found.reasons, *curve),
        more_data_helps=None if thin and found.verdict == "fine" and not helps else helps,
        thin_evidence=found.thin_evidence or thin,
    )


def _part_with_curve(result: Result) -> str:
    if result.members:
        return "one member of the blend"
    is_bagged = result.config.get("training.bagging") and result.config.get("evaluation.folds")
    return "one fold's model" if is_bagged else ""


def _past_mending(figures: Figures, found: Diagnosis) -> bool:
    """Training longer cannot save a model that has memorised its rows, or is useless on any others."""
    useless = figures.train_cost < figures.constant_cost < figures.val_cost / 2
    return found.verdict == "high_variance" and (figures.memorised or useless)


def _describe_costs(result: Result, figures: Figures) -> str:
    rows, folds = counted(len(figures.predictions.Y), "row"), result.config.get("evaluation.folds")
    unseen = f"unseen ones (by {folds}-fold cross-validation)" if folds else f"{rows} that it had not seen"
    return (
        f"The {figures.cost_name}, where less is better, is {number(figures.train_cost)} on the rows "
        f"that the model learned from and {number(figures.val_cost)} on {unseen}. Always predicting "
        f"{figures.constant_name} would score {number(figures.constant_cost)}."
    )
