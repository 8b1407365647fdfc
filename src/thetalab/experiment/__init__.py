"""The steps of one trial, as plain functions."""
