"""Log the result to MLflow, unless the store has it already."""

from thetalab.stages import track

track()
