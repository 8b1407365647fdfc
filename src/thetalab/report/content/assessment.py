"""The parts of a page that need only a model and its predictions, and so serve a run and new rows alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from thetalab.data.target import Target
from thetalab.evaluation.decisions import confusion
from thetalab.evaluation.groups import GroupScores
from thetalab.evaluation.predictions import Predictions
from thetalab.explain.shapes import additive_shapes
from thetalab.predictor import Predictor
from thetalab.report.content.groups import gains_table, group_tables, weakest_groups
from thetalab.report.content.model_card import coefficients_table
from thetalab.report.content.parts import Assessment
from thetalab.report.content.scores import by_output, weak_labels
from thetalab.report.content.shape_tables import shape_tables
from thetalab.report.plots.errors import confusion_map, decision_charts, residual_charts
from thetalab.report.plots.model import colours_of, effect_charts
from thetalab.report.plots.shapes import curve_charts, pair_charts

Page = TypeVar("Page", bound=Assessment)


def with_errors(report: Page, target: Target, found: Predictions) -> Page:
    """The scores of each class, label or target, and where the predictions go wrong."""
    classes = () if target.task == "regression" else target.classes or target.labels
    matrix = confusion(target.task, found.Y, found.decisions) if classes else None
    errors = residual_charts(target.labels, found) if matrix is None else confusion_map(classes, matrix)
    return replace(
        report,
        classes=classes,
        by_output=by_output(target, found),
        weak_labels=weak_labels(target, found),
        confusion=matrix,
        charts={**report.charts, "errors": list(errors)},
    )


def with_model(report: Page, predictor: Predictor, found: Predictions, costs: Sequence[float] | None) -> Page:
    """What the model has learned, and how its probabilities for these rows become decisions."""
    target = predictor.target
    chosen = None if target.task == "multiclass" else predictor.thresholds
    thresholds = {} if chosen is None else dict(zip(target.labels, chosen, strict=True))
    effects = predictor.explanation.effects if predictor.explanation else []
    charts = {"effects": effect_charts(target, effects)}
    if shapes := additive_shapes(predictor):
        colours = {} if target.task == "regression" else colours_of(target, effects)
        charts |= {"curves": list(curve_charts(shapes, colours)), "pairs": list(pair_charts(shapes))}
        report = replace(report, recipe=shapes.recipe(), shapes=list(shape_tables(shapes)))
    if target.task != "regression":
        charts["decisions"] = list(decision_charts(found, thresholds, costs))
    return replace(
        report,
        explanation=predictor.explanation,
        coefficients=coefficients_table(predictor),
        thresholds=thresholds,
        gains=gains_table(target, found),
        charts={**report.charts, **charts},
    )


def with_groups(
    report: Page,
    target: Target,
    found: Predictions,
    frame: pd.DataFrame,
    by: Mapping[str, Sequence[GroupScores]],
) -> Page:
    """The weakest groups are looked for in every column of `frame`, where the predictions' rows are."""
    if target.exposure:  # A longer exposure has larger errors by its nature.
        frame = frame.drop(columns=target.exposure.column, errors="ignore")
    return replace(
        report,
        by=by,
        by_tables=group_tables(by, target, found, report.metric),
        weak_groups=weakest_groups(frame.iloc[found.rows], target, found),
    )
