"""The one way that a predictor is made: cross-fit, postprocess, finalize."""
