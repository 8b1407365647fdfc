"""Fit the model to the training matrix."""

from pathlib import Path

from thetalab.base.messages import progress, talking_to_user
from thetalab.config.schema import Config
from thetalab.trial.matrices import Matrices
from thetalab.trial.steps import train

with talking_to_user(), progress("Training") as on_step:
    config = Config.load(Path("artifacts/config.json"))
    (trained,) = train([config], Matrices.load(Path("artifacts/matrices")), on_step)
    trained.save(Path("artifacts/fit.npz"))
