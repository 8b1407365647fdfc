"""Holding new rows against a saved model: their scores, and drift."""

from thetalab.monitor.column_drift import ColumnDrift
from thetalab.monitor.drift import Drift, table_drift
from thetalab.monitor.findings import (
    costs_title,
    drift_actions,
    drift_changes,
    drift_costs,
    drift_findings,
    drift_headline,
    drift_table,
)
