"""Holding new rows against a saved model: their scores, and drift."""
