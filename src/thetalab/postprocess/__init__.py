"""What is learned from out-of-fold predictions: blend weights, calibration, thresholds, bounds and ranges."""
