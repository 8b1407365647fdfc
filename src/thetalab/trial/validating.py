"""Answering the validation rows."""

from collections.abc import Sequence

import numpy as np

from thetalab.evaluation.options import ThresholdRule
from thetalab.evaluation.thresholds import cross_fitted_decisions
from thetalab.models.fitting import Model
from thetalab.trial.prepared import Prepared
from thetalab.trial.result import Answers


def validate(models: Sequence[Model], prepared: Prepared, rule: ThresholdRule) -> tuple[Answers, float]:
    """Each fold's model on that fold's held-out rows, pooled, and the mean cost there."""
    held_out = [(model, fold.val) for model, fold in zip(models, prepared.folds, strict=True)]
    rows = prepared.val_rows
    Y, groups = prepared.dataset.Y[rows], prepared.dataset.groups_of(rows)
    outputs = np.vstack([model.predict(val.X) for model, val in held_out])
    cost = sum(model.cost(model.scores(val.X), val.Y) * len(val.Y) for model, val in held_out) / len(Y)
    decisions = cross_fitted_decisions(prepared.matrices.task, Y, outputs, rule, groups=groups)
    return Answers(rows, Y, outputs, decisions, groups), cost
