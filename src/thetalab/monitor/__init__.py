"""Holding new rows against a saved model: their scores, and drift."""

from thetalab.monitor.drift import ColumnDrift, Drift, table_drift
from thetalab.monitor.findings import drift_findings, drift_headline, drift_sentences, drift_table
from thetalab.monitor.new_rows import score_table
