"""Choosing among trials: sweeps, the leaderboard, the search behind `fit`, promotion."""
