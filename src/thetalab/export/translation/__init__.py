"""Each step of a predictor once more, in the operations of `export.arrays`."""
