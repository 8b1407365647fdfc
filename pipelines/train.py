"""Fit the model to the training matrix."""

from pathlib import Path

from thetalab.config.schema import Config
from thetalab.experiment.matrices import Matrices
from thetalab.experiment.steps import train
from thetalab.messages import progress, talking_to_user

with talking_to_user(), progress("Training") as on_step:
    config = Config.load(Path("artifacts/config.json"))
    (trained,) = train([config], Matrices.load(Path("artifacts/matrices")), on_step)
    trained.save(Path("artifacts/fit.npz"))
