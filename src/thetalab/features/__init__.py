"""From columns to a matrix: impute, encode, expand, scale."""
