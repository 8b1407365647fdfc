"""The record of runs. No other package knows MLflow."""
