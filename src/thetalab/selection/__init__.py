"""Choosing among finished trials: the leaderboard, the verdict on each, and what to try next."""

from thetalab.selection.advice import advise
from thetalab.selection.choice import preferred
from thetalab.selection.leaderboard import NO_DIFFERENCE, Leaderboard, Standing, rank
from thetalab.selection.naming import blend_shares, child_name, describe, run_name, slug
from thetalab.selection.review import review_all
