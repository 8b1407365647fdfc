"""Logged models and the registry."""
