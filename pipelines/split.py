"""Apply the preprocessing, and write the training, validation and test matrices."""

from pathlib import Path

from thetalab.data.dataset import Dataset
from thetalab.experiment.steps import split
from thetalab.features.preprocessor import Preprocessor
from thetalab.messages import talking_to_user

with talking_to_user():
    dataset = Dataset.load(Path("artifacts/dataset"))
    preprocessor = Preprocessor.load(Path("artifacts/preprocessing.npz"))
    split(dataset, preprocessor).save(Path("artifacts/matrices"))
