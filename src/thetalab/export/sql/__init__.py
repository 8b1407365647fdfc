"""A predictor as one SELECT."""
