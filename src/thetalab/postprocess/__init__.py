"""What is learned from out-of-fold predictions: blend weights, calibration, thresholds, bounds and ranges."""

from thetalab.postprocess.bounds import Bounds
from thetalab.postprocess.calibration import Calibration
from thetalab.postprocess.error_size import ErrorSize, SizeInput
from thetalab.postprocess.horizon import DriftByHorizon, Horizon
from thetalab.postprocess.prediction_intervals import PredictionIntervals, TargetInterval
from thetalab.postprocess.target_scales import LogScale, RankScale, TargetScale
from thetalab.postprocess.thresholds import (
    ThresholdCurve,
    cross_fitted_decisions,
    threshold_curve,
    threshold_notes,
    tune,
)
