"""Every choice of rows: parts, folds, inner holdouts and samples, with groups and time kept whole."""
