"""Metrics, thresholds, intervals, paired comparison and diagnosis."""
