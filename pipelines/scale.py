"""Learn the preprocessing from the training rows alone."""

from pathlib import Path

from thetalab.base.messages import talking_to_user
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.trial.steps import scale

with talking_to_user():
    config = Config.load(Path("artifacts/config.json"))
    dataset = Dataset.load(Path("artifacts/dataset"))
    scale(config, dataset).save(Path("artifacts/preprocessing.npz"))
