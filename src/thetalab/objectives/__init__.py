"""Losses, penalties and gradient checking."""
