"""Opening, moving and writing to the MLflow store."""
