"""Users' own scikit-learn estimators, as models. Only using one imports scikit-learn and skops."""
