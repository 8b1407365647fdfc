"""Running many trials, and the search behind `fit`."""
