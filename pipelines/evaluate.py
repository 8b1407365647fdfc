"""Score the fit on the validation rows, and write the model file, the metrics and the plots' data."""

from thetalab.stages import evaluate

evaluate()
