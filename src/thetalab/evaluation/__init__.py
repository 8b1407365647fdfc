"""Metrics, confidence intervals and paired comparison."""
