"""Leaks, checks of the split and verdicts. They only report."""
