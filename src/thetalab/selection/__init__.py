"""Choosing among finished trials: the leaderboard, the verdict on each, and what to try next."""
