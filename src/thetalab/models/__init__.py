"""A file per model family: hypothesis, cost, gradient, fit. `fitting` is the way in."""
