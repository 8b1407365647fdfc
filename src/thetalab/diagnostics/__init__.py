"""Leaks, checks of the split and verdicts. They only report."""

from thetalab.diagnostics.bias_variance import (
    Figures,
    Reference,
    WantedScore,
    as_reference,
    diagnose_fit,
    is_thin,
)
from thetalab.diagnostics.cost_history import diagnose_training
from thetalab.diagnostics.diagnosis import Diagnosis, LearningCurve, TriedRun, Verdict, diagnosis_of
from thetalab.diagnostics.leaks import find_leaks
from thetalab.diagnostics.learning_curves import describe_doubling, last_doubling, more_rows_help
from thetalab.diagnostics.quick_model import Piece, QuickModel
from thetalab.diagnostics.reference import QuickFit, quick_fit
from thetalab.diagnostics.repeats import repeat_warnings
from thetalab.diagnostics.split_checks import check_split
